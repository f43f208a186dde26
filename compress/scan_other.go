//go:build !amd64 || purego

package compress

const haveAVX2 = false

func (e *edges) scan(src []byte, stop int, _ bool) { e.scanPortable(src, stop) }
