package main

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/examples/internal/demo"
)

func TestMain(m *testing.M) {
	if demo.IsChild() {
		main()
		return
	}
	m.Run()
}

func TestNoAcknowledgedOrderIsLostWithItsLeader(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var out strings.Builder
	require.NoError(t, run(ctx, &out, t.TempDir()))
	assert.Contains(t, out.String(), "all 1000 orders came off the queue once, and in order")
}
