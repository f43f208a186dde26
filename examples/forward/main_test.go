package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/reclog/examples/internal/demotest"
)

func TestMain(m *testing.M) { demotest.Main(m, main) }

func TestEveryOrderArrivesOnceThroughAKill(t *testing.T) {
	out := demotest.Output(t, run)
	assert.Contains(t, out, "all 3000 orders arrived once, and in order")
}
