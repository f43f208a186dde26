// Package rows keeps a queue manager's definitions in its store, as JSON. It defines no table until one is written.
package rows

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"example.com/reclog/store"
)

// Definitions is the table of all that changes only by command.
const Definitions = "SYSTEM.QMGR.DEFINITIONS"

// Rows are the values in a table whose keys start with a prefix.
type Rows[T any] struct {
	Store         *store.Store
	Table, Prefix string
}

// All returns those whose names start with a further prefix, by name.
func (r Rows[T]) All(ctx context.Context, prefix string) (map[string]T, error) {
	all := map[string]T{}
	t, err := r.Store.FindTable(r.Table)
	if errors.Is(err, store.ErrNoObject) {
		return all, nil
	} else if err != nil {
		return nil, err
	}
	return all, r.Store.View(ctx, func(tx *store.Tx) error {
		for e, err := range tx.ScanPrefix(t, []byte(r.Prefix+prefix)) {
			if err != nil {
				return err
			}
			name := string(e.Key[len(r.Prefix):])
			if all[name], err = r.decode(name, e.Value); err != nil {
				return err
			}
		}
		return nil
	})
}

// Get returns the named row, or the zero value.
func (r Rows[T]) Get(ctx context.Context, name string) (row T, _ error) {
	t, err := r.Store.FindTable(r.Table)
	var b []byte
	if err == nil {
		err = r.Store.View(ctx, func(tx *store.Tx) (err error) {
			b, err = tx.Get(t, []byte(r.Prefix+name))
			return err
		})
	}
	if errors.Is(err, store.ErrNoObject) || errors.Is(err, store.ErrNotFound) {
		return row, nil
	} else if err != nil {
		return row, err
	}
	return r.decode(name, b)
}

func (r Rows[T]) decode(name string, b []byte) (row T, _ error) {
	if err := json.Unmarshal(b, &row); err != nil {
		return row, fmt.Errorf("%w: table %s, key %q: %w", store.ErrCorrupt, r.Table, r.Prefix+name, err)
	}
	return row, nil
}

// Set writes a row in a transaction, or with nil deletes it.
func (r Rows[T]) Set(ctx context.Context, tx *store.Tx, name string, row *T) error {
	t, err := r.Store.Table(ctx, r.Table)
	if err != nil {
		return err
	} else if row == nil {
		return tx.Delete(t, []byte(r.Prefix+name))
	}
	b, err := json.Marshal(row)
	if err != nil {
		return err
	}
	return tx.Set(t, []byte(r.Prefix+name), b)
}

// Put is Set in a transaction of its own. Once the row is written the context cannot stop its commit, so that
// the caller's copy in memory stays true.
func (r Rows[T]) Put(ctx context.Context, name string, row *T) error {
	writing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stop := context.AfterFunc(ctx, cancel)
	err := r.Store.Update(writing, func(tx *store.Tx) error {
		if err := r.Set(writing, tx, name, row); err != nil || stop() {
			return err
		}
		return context.Canceled
	})
	if errors.Is(err, context.Canceled) {
		return ctx.Err()
	}
	return err
}
