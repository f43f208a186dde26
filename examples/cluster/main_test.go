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

func TestOrdersGoRoundTheMembersThatAreAlive(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var out strings.Builder
	require.NoError(t, run(ctx, &out, t.TempDir()))
	assert.Regexp(t, `[23]\d\d at HUB1 [23]\d\d at HUB2 [1-9]\d* at DEPOT\nDEPOT was killed\n`, out.String())
	assert.Regexp(t, `killed\nall 600 orders arrived once: [23]\d\d at HUB1 [23]\d\d at HUB2\n`, out.String())
	assert.Contains(t, out.String(), "TILL in cluster SHOPS (partial repository): sound")
}
