package store

import (
	"cmp"
	"context"
	"errors"
)

// pledgeTable names the holds that feeds and structures depend on. A restore brings a table back, and no hold, so a name
// without its hold shows what must not be started afresh in silence.
const pledgeTable = "SYSTEM.HOLDS"

// pledge writes nothing if there is no such hold, or it is named already.
func (s *Store) pledge(ctx context.Context, hold string) error {
	if _, held := s.log.FindHold(hold); !held {
		return nil
	}
	t, err := s.Table(ctx, pledgeTable)
	if err != nil {
		return err
	}
	return s.Update(ctx, func(tx *Tx) error {
		if _, err := tx.Get(t, []byte(hold)); !errors.Is(err, ErrNotFound) {
			return err
		}
		return tx.Set(t, []byte(hold), nil)
	})
}

func (s *Store) unpledge(ctx context.Context, hold string) error {
	t, err := s.FindTable(pledgeTable)
	if errors.Is(err, ErrNoObject) {
		return nil
	} else if err != nil {
		return err
	}
	return s.Update(ctx, func(tx *Tx) error { return tx.Delete(t, []byte(hold)) })
}

// inEach makes or withdraws the structure's pledge in every member.
func (st *structure) inEach(ctx context.Context, change func(*Store, context.Context, string) error) (err error) {
	for _, s := range st.group.members {
		err = cmp.Or(err, change(s, ctx, st.hold()))
	}
	return err
}

// lostHolds returns those that a restore has taken away.
func (s *Store) lostHolds(ctx context.Context) (lost []string, _ error) {
	t, err := s.FindTable(pledgeTable)
	if errors.Is(err, ErrNoObject) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	err = s.View(ctx, func(tx *Tx) error {
		lost = nil
		for e, err := range tx.Scan(t, nil, nil) {
			if err != nil {
				return err
			} else if _, held := s.log.FindHold(string(e.Key)); !held {
				lost = append(lost, string(e.Key))
			}
		}
		return nil
	})
	return lost, err
}
