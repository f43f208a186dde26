package cluster

import (
	"context"
	"strings"

	"example.com/reclog/mq/internal/rows"
	"example.com/reclog/store"
)

// tables are where all is kept.
type tables struct {
	settingRows   rows.Rows[settings]
	memberRows    rows.Rows[memberRow] // by cluster and member, with a blank between
	handshakeRows rows.Rows[handshake] // by channel
}

type memberRow struct {
	Card     *card     `json:"card"`
	Interest *interest `json:"interest,omitempty"`
	Standing *standing `json:"standing,omitempty"` // in its own row
}

func newTables(s *store.Store) tables {
	const table = "SYSTEM.CLUSTER.REPOSITORY"
	return tables{
		rows.Rows[settings]{Store: s, Table: rows.Definitions, Prefix: "clusters"},
		rows.Rows[memberRow]{Store: s, Table: table, Prefix: "member "},
		rows.Rows[handshake]{Store: s, Table: table, Prefix: "handshake "},
	}
}

func (m *Manager) load(ctx context.Context) (err error) {
	if m.settings, err = m.settingRows.Get(ctx, ""); err != nil {
		return err
	}
	members, err := m.memberRows.All(ctx, "")
	if err != nil {
		return err
	}
	for key, row := range members {
		cluster, member, _ := strings.Cut(key, " ")
		r := m.repository(cluster)
		r.cards[member] = row.Card
		if row.Interest != nil {
			r.interests[member] = row.Interest
		}
		if row.Standing != nil {
			r.standing = *row.Standing
		}
	}
	handshakes, err := m.handshakeRows.All(ctx, "")
	for name, h := range handshakes {
		m.sender(name).handshake = h
	}
	return err
}
