package main

import "os/exec"

// dropRoot has nothing to do where there is no root.
func dropRoot(*exec.Cmd) error { return nil }
