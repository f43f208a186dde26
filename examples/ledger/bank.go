package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"example.com/reclog/store"
)

const (
	accounts       = 1000
	openingBalance = 1000
)

var errNoFunds = errors.New("insufficient funds")

// A bank keeps balances in a table, and a receipt for each transfer on a queue.
type bank struct {
	*store.Store
	balances *store.Table
	receipts *store.Queue
}

// A transfer moves money between two accounts. As JSON, it is its own receipt.
type transfer struct {
	From   int `json:"from"`
	To     int `json:"to"`
	Amount int `json:"amount"`
}

func openBank(ctx context.Context, dir string, opts store.Options) (*bank, error) {
	s, err := store.Open(dir, opts)
	if err != nil {
		return nil, err
	}
	b := &bank{Store: s}
	if b.balances, err = s.Table(ctx, "balances"); err == nil {
		b.receipts, err = s.Queue(ctx, "RECEIPTS")
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return b, nil
}

// pay credits, debits and leaves a receipt: all three or none, and durably once it returns nil.
func (b *bank) pay(ctx context.Context, id string, t transfer) error {
	receipt, err := json.Marshal(t)
	if err != nil {
		return err
	}
	return b.Update(ctx, func(tx *store.Tx) error {
		if err := b.add(tx, t.To, t.Amount); err != nil {
			return err
		}
		if err := b.add(tx, t.From, -t.Amount); err != nil {
			return err // which takes the credit back
		}
		return tx.Enqueue(b.receipts, store.Message{ID: id, Body: receipt})
	})
}

func (b *bank) add(tx *store.Tx, account, amount int) error {
	balance, err := parseBalance(tx.GetForUpdate(b.balances, key(account)))
	if err != nil {
		return err
	}
	if balance+amount < 0 {
		return errNoFunds
	}
	return tx.Set(b.balances, key(account), []byte(strconv.Itoa(balance+amount)))
}

func key(account int) []byte { return fmt.Appendf(nil, "%03d", account) }

// parseBalance takes the result of a get. An account that was never used has its opening balance.
func parseBalance(value []byte, err error) (int, error) {
	if errors.Is(err, store.ErrNotFound) {
		return openingBalance, nil
	} else if err != nil {
		return 0, err
	}
	return strconv.Atoi(string(value))
}
