package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	if os.Getenv(dirVariable) != "" {
		main()
		return
	}
	m.Run()
}

func TestNoAcknowledgedOrderIsLostWithItsLeader(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(&out))
	assert.Contains(t, out.String(), "all 1000 orders came off the queue once, and in order")
}
