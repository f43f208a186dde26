package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/reclog/logmgr"
	"example.com/reclog/store"
)

// audit restarts the bank, and checks its books against its receipts, and those against what was acknowledged.
func audit(ctx context.Context, out io.Writer, dir string, acknowledged []string) (err error) {
	began := time.Now()
	b, err := openBank(ctx, dir, store.Options{Log: logmgr.Options{MustExist: true}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Close()) }()
	fmt.Fprintf(out, "restart   the store opens unaided in %v\n", time.Since(began).Round(time.Millisecond))

	return b.View(ctx, func(tx *store.Tx) error {
		receipted, moved, err := b.readReceipts(tx)
		if err != nil {
			return err
		}
		for _, id := range acknowledged {
			if !receipted[id] {
				return fmt.Errorf("transfer %s was acknowledged, and has no receipt", id)
			}
		}
		fmt.Fprintf(out, "receipts  all %s acknowledged transfers are there, once each, among %s\n", comma(len(acknowledged)), comma(len(receipted)))

		total := 0
		for account := range accounts {
			balance, err := parseBalance(tx.Get(b.balances, key(account)))
			if err != nil {
				return err
			}
			if want := openingBalance + moved[account]; balance != want {
				return fmt.Errorf("account %d holds %d, and its receipts make it %d", account, balance, want)
			}
			total += balance
		}
		fmt.Fprintf(out, "books     they balance: every account matches its receipts, and the total is still %s\n", comma(total))
		return nil
	})
}

// readReceipts returns the ids of the transfers, and what they moved into each account.
func (b *bank) readReceipts(tx *store.Tx) (ids map[string]bool, moved map[int]int, _ error) {
	ids, moved = map[string]bool{}, map[int]int{}
	for m, err := range tx.Browse(b.receipts) {
		if err != nil {
			return nil, nil, err
		}
		var t transfer
		if err := json.Unmarshal(m.Body, &t); err != nil {
			return nil, nil, err
		}
		if ids[m.ID] {
			return nil, nil, fmt.Errorf("transfer %s has two receipts", m.ID)
		}
		ids[m.ID] = true
		moved[t.From] -= t.Amount
		moved[t.To] += t.Amount
	}
	return ids, moved, nil
}

func comma(n int) string { return humanize.Comma(int64(n)) }
