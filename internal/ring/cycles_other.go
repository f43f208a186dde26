//go:build !amd64

package ring

// cycles returns 0, for a processor whose counter we do not read.
func cycles() uint64 { return 0 }
