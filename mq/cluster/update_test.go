package cluster

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/mq/channel"
)

func FuzzAnUpdateLeavesARepositorySound(f *testing.F) {
	f.Add([]byte(`{"from":"B","cards":[{"member":"B","version":2,"receiver":{"name":"TO.B","address":"B"},"tags":["repository","queue Q"]}],"interest":{"version":1,"tags":["queue Q"]},"answered":1,"repositories":["C"]}`), true)
	f.Add([]byte(`{"from":"A","cards":[null,{"member":"A","version":18446744073709551615,"receiver":{"name":"TO.A","address":"A"},"tags":["x"]}]}`), false)
	f.Add([]byte(`{"cards":[{"member":"B","version":1,"receiver":{"name":"TO.B","batch_size":-5},"tags":["x"]}]}`), false)
	f.Fuzz(func(t *testing.T, body []byte, full bool) {
		var u update
		if json.Unmarshal(body, &u) != nil {
			return
		}
		r, tags, partners := newRepository("C", "A"), []tag{memberTag("A")}, []partner{{"B", "TO.B", true}}
		if full {
			tags = append(tags, repositoryTag)
		}
		r.publish(card{Receiver: channel.Definition{Name: "TO.A", Address: "A"}, Tags: tags})
		r.chooseServers(partners)
		r.absorb(&u)
		r.chooseServers(partners)
		require.Equal(t, tags, r.own().Tags)
		require.LessOrEqual(t, len(r.Servers), 2)
		for _, c := range r.cards {
			require.NoError(t, automatic(c).Check())
			require.True(t, slices.IsSorted(c.Tags))
		}
		for member, to := range r.correspondents(partners) {
			var sent memo
			if news := r.news(member, to, &sent); news != nil {
				for _, part := range news.split() {
					sent.note(part)
				}
			}
			require.Nil(t, r.news(member, to, &sent), "nothing is told twice")
		}
	})
}
