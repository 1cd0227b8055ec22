//go:build !linux

package store

func untouched[T any](n int) []T { return make([]T, n) }
