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

func TestOrdersGoRoundTheMembersThatAreAlive(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(&out))
	assert.Regexp(t, `[23]\d\d at HUB1 [23]\d\d at HUB2 [1-9]\d* at DEPOT\nDEPOT was killed\n`, out.String())
	assert.Regexp(t, `killed\nall 600 orders arrived once: [23]\d\d at HUB1 [23]\d\d at HUB2\n`, out.String())
	assert.Contains(t, out.String(), "TILL in cluster SHOPS (partial repository): sound")
}
