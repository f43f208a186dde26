// Package demotest tests an example whose children are the test's own binary.
package demotest

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/examples/internal/demo"
)

// Main runs the tests, or in a child the example's main.
func Main(m *testing.M, main func()) {
	if demo.IsChild() {
		main()
		return
	}
	m.Run()
}

// Output tells a story, which must succeed, and returns what it printed.
func Output(t *testing.T, story demo.Story) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), demo.TimeLimit)
	defer cancel()
	var out strings.Builder
	require.NoError(t, story(ctx, &out, t.TempDir()))
	return out.String()
}
