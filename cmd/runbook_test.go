package cmd_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryRunbookCommandIsInAScript(t *testing.T) {
	manual, err := os.ReadFile("../docs/runbooks.md")
	require.NoError(t, err)
	names, err := filepath.Glob("testdata/runbook*.txtar")
	require.NoError(t, err)
	var scripts []byte
	for _, name := range names {
		script, err := os.ReadFile(name)
		require.NoError(t, err)
		scripts = append(scripts, script...)
	}
	unquoted := strings.ReplaceAll(string(scripts), "''", "'")
	commands := regexp.MustCompile(`(?m)^ +((?:reclog|logprint|echo) .*)$`).FindAllStringSubmatch(string(manual), -1)
	require.NotEmpty(t, commands)
	for _, command := range commands {
		assert.Contains(t, unquoted, command[1])
	}
}
