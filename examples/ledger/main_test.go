package main

import (
	"io"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/logmgr"
	"example.com/reclog/store"
)

func TestBooksBalanceAfterAKill(t *testing.T) {
	out, err := exec.Command("go", "run", ".").CombinedOutput()
	require.NoError(t, err, string(out))
	require.Regexp(t, `all [1-9][\d,]* acknowledged transfers`, string(out))
	require.Contains(t, string(out), "the total is still 1,000,000")
	require.Contains(t, string(out), `did="enqueue on RECEIPTS`)
}

func TestAuditFindsALostTransferAndAWrongBalance(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	b, err := openBank(ctx, dir, store.Options{Log: logmgr.Options{DataSetSize: 1 << 20}})
	require.NoError(t, err)
	require.NoError(t, b.pay(ctx, "kept", transfer{From: 1, To: 2, Amount: 5}))
	require.ErrorIs(t, b.pay(ctx, "refused", transfer{From: 1, To: 2, Amount: openingBalance}), errNoFunds)
	require.NoError(t, b.Update(ctx, func(tx *store.Tx) error { return b.add(tx, 7, 1) }))
	require.NoError(t, b.Close())

	require.ErrorContains(t, audit(ctx, io.Discard, dir, []string{"kept", "refused"}), "refused was acknowledged")
	require.ErrorContains(t, audit(ctx, io.Discard, dir, []string{"kept"}), "account 7 holds 1001")
}
