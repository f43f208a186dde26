package lines

import (
	"bytes"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

func FuzzBatches(f *testing.F) {
	f.Add("one\r\n\ntwo")
	f.Add("12345678\r\n123456789\nx\n")
	f.Fuzz(func(t *testing.T, text string) {
		const limit = 8
		var want, got []string
		tooLong := false
		for line := range strings.Lines(text) {
			line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
			if tooLong = len(line) > limit; tooLong {
				break
			}
			want = append(want, line)
		}
		var failure error
		for batch, err := range Batches(t.Context(), iotest.HalfReader(bytes.NewBufferString(text)), limit) {
			failure = err
			for _, line := range batch {
				got = append(got, string(line))
			}
		}
		require.Equal(t, want, got)
		require.Equal(t, tooLong, failure != nil, failure)
	})
}
