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

func TestATimeIsReadAsPeopleAndProgramsWriteIt(t *testing.T) {
	want := time.Date(2027, 1, 2, 3, 4, 0, 0, time.UTC)
	for _, text := range []string{
		"2027-01-02 03:04", "2027-01-02T03:04Z", "2027-01-02 03:04:00 UTC", "2027-01-02T04:04:00+0100", "2027-01-02 04:04:00 +0100",
		"2027-01-02 04:04:00+01", "2027-01-01T22:04:00-05:00", "Sat Jan  2 03:04:00 UTC 2027",
	} {
		got, err := parseTime(text)
		require.NoError(t, err)
		assert.WithinDuration(t, want, got.Time(), 0, text)
	}
	for text, ago := range map[string]time.Duration{"now": 0, "1h ago": time.Hour} {
		got, err := parseTime(text)
		require.NoError(t, err)
		assert.WithinDuration(t, time.Now().Add(-ago), got.Time(), time.Minute, text)
	}
	for _, text := range []string{"2027-01-02 03:04:00 CST", "Sat Jan  2 03:04:00 CST 2027", "2027-01-02-03", "03:04"} {
		_, err := parseTime(text)
		assert.Error(t, err, text)
	}
}
