package report

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
)

func TestControlFilesAsPeopleSaveThem(t *testing.T) {
	var o Options
	require.NoError(t, o.ReadControl("\ufeff* a comment\r\n\r\nst(10), En ( 0x2F )  \r\nURID(a) urid(b) * RM(no)\r\n"+
		"QUEUE('it''s (odd)') queue(A*) TYPE(commit) DATA(00fF)\nuntil(1970-01-01 00:00:01) decompress(no)\nSummary(Only)"))
	assert.Equal(t, Options{Summary: SummaryOnly, Stored: true, Filter: Filter{
		RBAStart: 0x10, RBAEnd: 0x2f, LRSNEnd: 1e9 + 999, URIDs: []rba.RBA{10, 11}, Queues: []string{"it's (odd)", "A*"},
		Types: []logmgr.RecordType{logmgr.TypeCommit}, Data: [][]byte{{0, 0xff}},
	}}, o)
}

func TestBadStatementsAreLocated(t *testing.T) {
	for text, want := range map[string]string{
		"\nRBASTART(xyz)":    `line 2: RBASTART: "xyz" is not an RBA`,
		"ST(9) EN(8)":        "ends before it starts",
		"ST(9) STARTRBA(10)": "given already",
		"COLOUR(red)":        "COLOUR: unknown keyword",
		"URID(1":             "want KEYWORD(value)",
		"QUEUE()":            "want a value",
		"PAGESET(100)":       "want 0 to 99",
		"DATA(abc)":          "pairs of hexadecimal digits",
		"SINCE(tuesday)":     "is not a time",
		"SUMMARY(maybe)":     "want one of NO, YES, ONLY",
	} {
		assert.ErrorContains(t, new(Options).ReadControl(text), want)
	}
}

func FuzzControl(f *testing.F) {
	f.Add("* c\r\nST(1) EN(ff),QUEUE('a''b') SINCE(5m)\nPAGESET(3) SUMMARY(YES)")
	f.Fuzz(func(t *testing.T, text string) {
		var o Options
		if err := o.ReadControl(text); err != nil {
			require.Regexp(t, `^line \d+: `, err.Error())
			return
		}
		require.True(t, o.RBAEnd == 0 || o.RBAStart <= o.RBAEnd)
		require.True(t, o.LRSNEnd == 0 || o.LRSNStart <= o.LRSNEnd)
	})
}

func FuzzExtractedMessages(f *testing.F) {
	f.Add([]byte(`{"action":"enqueue","queue":"Q","id":{"base64":"/w=="},"headers":[["k","v"]],"body":"\u001b"}` + "\r\n\n{"))
	f.Fuzz(func(t *testing.T, text []byte) {
		err := readMessages(bytes.NewReader(text), func(_ int, m *message) error {
			line, err := AppendJSON(nil, m)
			if err != nil {
				return err
			}
			var back message
			require.NoError(t, back.parse(line))
			require.Equal(t, m.Queue, back.Queue)
			require.Equal(t, m.Body, back.Body)
			require.Equal(t, m.ID, back.ID)
			require.Equal(t, m.forStore().Headers, back.forStore().Headers)
			return nil
		})
		if err != nil {
			require.Regexp(t, `^line \d+: `, err.Error())
		}
	})
}
