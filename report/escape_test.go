package report

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzEscapesArePrintableAndReversible(f *testing.F) {
	f.Add("plain text of some length")
	f.Add("\x1b[2J\"\\\x7f\u009b\u202e é 😀\n\xff")
	f.Fuzz(func(t *testing.T, text string) {
		quoted := string(inGo.appendQuoted(nil, []byte(text)))
		back, err := strconv.Unquote(quoted)
		require.NoError(t, err)
		require.Equal(t, text, back)
		outputs := []string{quoted, strings.ReplaceAll(Printable(text), "\t", " ")}
		if utf8.ValidString(text) {
			asJSON := inJSON.appendQuoted(nil, []byte(text))
			require.NoError(t, json.Unmarshal(asJSON, &back))
			require.Equal(t, text, back)
			outputs = append(outputs, string(asJSON))
		}
		for _, out := range outputs {
			require.True(t, utf8.ValidString(out))
			require.False(t, strings.ContainsFunc(out, func(r rune) bool { return !strconv.IsPrint(r) }), out)
		}
	})
}
