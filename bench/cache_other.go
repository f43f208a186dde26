//go:build !linux

package main

const scanCache = "cache not emptied on this system"

// dropCache does nothing: only Linux lets an ordinary user evict a file.
func dropCache(string) error { return nil }
