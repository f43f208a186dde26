package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/reclog/examples/internal/demotest"
)

func TestMain(m *testing.M) { demotest.Main(m, main) }

func TestOrdersGoRoundTheMembersThatAreAlive(t *testing.T) {
	out := demotest.Output(t, run)
	assert.Regexp(t, `[23]\d\d at HUB1 [23]\d\d at HUB2 [1-9]\d* at DEPOT\nDEPOT was killed\n`, out)
	assert.Regexp(t, `killed\nall 600 orders arrived once: [23]\d\d at HUB1 [23]\d\d at HUB2\n`, out)
	assert.Contains(t, out, "TILL in cluster SHOPS (partial repository): sound")
}
