//go:build !linux

package disk

func (osFile) Uncache() {}
