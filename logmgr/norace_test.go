//go:build !race

package logmgr_test

const raceEnabled = false
