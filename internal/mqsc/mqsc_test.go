package mqsc_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/internal/mqsc"
)

func statements(script io.Reader) (all []mqsc.Statement, _ error) {
	for s, err := range mqsc.Statements(script) {
		if err != nil {
			return all, err
		}
		all = append(all, s)
	}
	return all, nil
}

func TestLinesJoinIntoCommands(t *testing.T) {
	for script, want := range map[string][]string{
		"\n* note +\n  \nA":          {"A"},
		" * B":                       {"* B"},
		"\ufeffA  \r\nB\t\r\n":       {"A", "B"},
		"A +  \r\n   B":              {"A B"},
		"A('x+\n   y')":              {"A('xy')"},
		"A('x-\n   y')":              {"A('x   y')"},
		"A +\n* note\n\n B":          {"A B"},
		"A; B;; * note\nC":           {"A", "B", "C"},
		"A('x;''+\n;y');B":           {"A('x;'';y')", "B"},
		"A('never closed\nB; C(';')": {"A('never closed", "B", "C(';')"},
	} {
		all, err := statements(strings.NewReader(script))
		require.NoError(t, err)
		var got []string
		for _, s := range all {
			assert.Nil(t, s.Err)
			got = append(got, s.Text)
		}
		assert.Equal(t, want, got, "%q", script)
	}
}

func TestPartOfACommandIsNeverGivenAsTheWhole(t *testing.T) {
	long := strings.Repeat(strings.Repeat("x", 1023)+" -\n", 33)
	all, err := statements(strings.NewReader(long + "y\nB\nC +\n"))
	require.NoError(t, err)
	require.Len(t, all, 3)
	assert.Contains(t, all[0].Err.Reason, "32 KiB")
	assert.Equal(t, mqsc.Statement{Line: 35, Text: "B"}, all[1])
	assert.Contains(t, all[2].Err.Reason, "script ends")

	broken := errors.New("broken")
	all, err = statements(io.MultiReader(strings.NewReader("A\nDELETE"), iotest.ErrReader(broken)))
	assert.ErrorIs(t, err, broken)
	assert.Len(t, all, 1)

	_, err = statements(strings.NewReader("A\n" + strings.Repeat("x", mqsc.LineBytesMax+1)))
	assert.ErrorContains(t, err, "line 2 is longer")
}

func TestWords(t *testing.T) {
	words, err := mqsc.Parse("def ql (a.b),descr('It''s, (ok)') x() c(h(1),g(1, 2)) replace")
	require.Nil(t, err)
	assert.Equal(t, []mqsc.Word{
		{Offset: 0, Key: "DEFINE"}, {Offset: 4, Key: "QLOCAL", Values: []string{"A.B"}},
		{Offset: 13, Key: "DESCR", Values: []string{"It's, (ok)"}}, {Offset: 34, Key: "X", Values: []string{}},
		{Offset: 38, Key: "C", Values: []string{"H(1)", "G(1, 2)"}}, {Offset: 54, Key: "REPLACE"},
	}, words)
}

func TestErrorsPointAtTheirPlace(t *testing.T) {
	for command, offset := range map[string]int{
		"A B(c": 3, "A B('c)": 4, "A B(c))": 6, "A 'b'": 2, "A B(it's)": 6, "A\x00": 1, "A \xff": 2, "A(((((((((": 9, "A;B": 1,
	} {
		_, err := mqsc.Parse(command)
		require.NotNil(t, err, command)
		assert.Equal(t, offset, err.Offset, command)
	}
}

func TestWhere(t *testing.T) {
	passing := func(operator, operand string, numeric bool) (passed string) {
		test, err := mqsc.Where(operator, operand, numeric)
		if err != nil {
			return "error"
		}
		for _, value := range []string{"9", "10", "11"} {
			if test(value) {
				passed += " " + value
			}
		}
		return passed
	}
	for operator, want := range map[string]string{
		"EQ": " 10", "NE": " 9 11", "LT": " 9", "LE": " 9 10", "GT": " 11", "GE": " 10 11", "LK": "error", "IS": "error",
	} {
		assert.Equal(t, want, passing(operator, "10", true), operator)
	}
	assert.Equal(t, " 9 11", passing("GT", "10", false))
	assert.Equal(t, " 10 11", passing("LK", "1*", false))
	assert.Equal(t, " 9", passing("NL", "1*", false))
	assert.Equal(t, "error", passing("EQ", "1*", false))
	assert.Equal(t, "error", passing("EQ", "ten", true))
}

// Whatever parses means the same when it is written out again with every value quoted.
func FuzzScript(f *testing.F) {
	f.Add("* note\r\ndef ql('a''b') +\n  conname(h(1),g(2)) -\n replace; dis ql(*) where(a eq 'x;')")
	f.Add("A('+\n")
	f.Fuzz(func(t *testing.T, script string) {
		all, _ := statements(strings.NewReader(script))
		for _, s := range all {
			require.LessOrEqual(t, len(s.Text), mqsc.CommandBytesMax)
			words, err := mqsc.Parse(s.Text)
			if err != nil {
				require.LessOrEqual(t, err.Offset, len(s.Text))
			}
			for _, w := range words {
				text := spell(w)
				if w.Offset = 0; len(text) <= mqsc.CommandBytesMax {
					again, err := mqsc.Parse(text)
					require.Nil(t, err)
					require.Equal(t, []mqsc.Word{w}, again)
				}
			}
		}
	})
}

func spell(w mqsc.Word) string {
	if w.Values == nil {
		return w.Key
	}
	var quoted []string
	for _, value := range w.Values {
		quoted = append(quoted, "'"+strings.ReplaceAll(value, "'", "''")+"'")
	}
	return w.Key + "(" + strings.Join(quoted, " ") + ")"
}
