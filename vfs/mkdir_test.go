package vfs_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/vfs"
	"example.com/reclog/vfs/crashfs"
)

func TestMkdirAllIsDurableEvenAfterAKilledAttempt(t *testing.T) {
	for seed := range uint64(10) {
		for step := range 10 {
			disk := crashfs.New(seed)
			disk.KillAt(step)
			_ = vfs.MkdirAll(disk.FS(), "/a/b/c")
			disk.Kill()
			require.NoError(t, vfs.MkdirAll(disk.FS(), "/a/b/c"))
			disk.PowerCut()
			_, err := disk.FS().ReadDir("/a/b/c")
			require.NoError(t, err, "seed %d, killed at step %d", seed, step)
		}
	}
}
