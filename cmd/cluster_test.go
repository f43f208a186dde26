//go:build unix

package cmd_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAServedClusterIsUsedCheckedAndMended(t *testing.T) {
	t.Parallel()
	hub, till := serve(t, t.TempDir(), "--name", "HUB"), serve(t, t.TempDir(), "--name", "TILL")
	const define = "DEF CHL(TO.%s) CHLTYPE(%s) CONNAME('%s') CLUSTER(SHOPS)\n"
	hub.run("ALT QMGR REPOS(SHOPS)\nDEF QL(ORDERS) CLUSTER(SHOPS)\n"+fmt.Sprintf(define, "HUB", "CLUSRCVR", hub.address), "mqsc")
	till.run(fmt.Sprintf(define+define, "TILL", "CLUSRCVR", till.address, "HUB", "CLUSSDR", hub.address), "mqsc")
	till.run("one\n", "put", "ORDERS")
	hub.await("DIS QL(ORDERS) WHERE(CURDEPTH EQ 1)")
	out, err := till.try("two\n", "put", "ORDRES")
	require.Error(t, err)
	assert.Contains(t, out, "ORDRES")
	assert.NotContains(t, till.run("DIS QL(*)", "mqsc"), "ORD")

	hub.run(fmt.Sprintf(define, "TILL", "CLUSSDR", till.address), "mqsc")
	hub.await("DIS CLUSQMGR(TILL) WHERE(DEFTYPE EQ CLUSSDRB)")
	out, err = hub.try("", "cluster-check")
	require.Error(t, err)
	assert.Contains(t, out, "sender-to-partial: HUB in cluster SHOPS, to TILL")
	for _, command := range regexp.MustCompile(`(?m)^    \w+ CHANNEL\(.*`).FindAllString(out, -1) {
		hub.run(command, "mqsc")
	}
	assert.Contains(t, hub.run("", "cluster-check", till.dir), "TILL in cluster SHOPS (partial repository): sound")

	require.NoError(t, till.end(syscall.SIGTERM))
	assert.Contains(t, till.run("", "cluster-check"), "sound")
	till.run("three\n", "put", "ORDERS")
	assert.Contains(t, till.run("DIS QL(SYSTEM.CLUSTER.TRANSMIT.TO.HUB) WHERE(CURDEPTH GT 0)", "mqsc"), "CURDEPTH(")
	require.NoError(t, hub.end(syscall.SIGTERM))
	assert.Contains(t, hub.stderr.String(), "CSQX427E")

	extracted := t.TempDir()
	require.NoError(t, exec.CommandContext(t.Context(), filepath.Join(bin, "logprint"), hub.dir, "--queue", "ORDERS", "--extract", extracted).Run())
	messages := filepath.Join(extracted, "CSQCMT.jsonl")
	out, err = till.try("", "replay", messages)
	require.Error(t, err)
	assert.Contains(t, out, `"ORDERS" is not a local queue`)
	assert.NotContains(t, till.run("DIS QL(*)", "mqsc"), "ORD")
	assert.Contains(t, hub.run("", "replay", messages), "replayed 1 on ORDERS")
}
