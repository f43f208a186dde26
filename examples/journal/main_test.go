package main

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNothingAcknowledgedIsLost(t *testing.T) {
	out, err := exec.Command("go", "run", ".").CombinedOutput()
	require.NoError(t, err, string(out))
	require.Regexp(t, `(?i)all [\d,]+ acknowledged lines`, string(out))
}
