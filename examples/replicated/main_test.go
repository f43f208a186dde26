package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/reclog/examples/internal/demotest"
)

func TestMain(m *testing.M) { demotest.Main(m, main) }

func TestNoAcknowledgedOrderIsLostWithItsLeader(t *testing.T) {
	out := demotest.Output(t, run)
	assert.Contains(t, out, "all 1000 orders came off the queue once, and in order")
}
