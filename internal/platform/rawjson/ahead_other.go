//go:build !amd64 || purego

package rawjson

func skipAhead[T JSON](_ T, start int) (at, depth, quotes int) { return start + 1, 1, 0 }
