package report

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADurationMayStartWithDays(t *testing.T) {
	for text, want := range map[string]time.Duration{"90s": 90 * time.Second, "1d": 24 * time.Hour, "2d1.5h": 2970 * time.Minute} {
		got, err := ParseDuration(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, text := range []string{"d", "1D", "1d2", "1d-1h", "1h1d", "000000000010002d"} {
		_, err := ParseDuration(text)
		assert.Error(t, err, text)
	}
}

func FuzzParseDuration(f *testing.F) {
	f.Add("2d12h")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := ParseDuration(text)
		if want, plain := time.ParseDuration(text); plain == nil {
			require.NoError(t, err)
			require.Equal(t, want, got)
		} else if err == nil {
			require.GreaterOrEqual(t, got, time.Duration(0))
		}
	})
}
