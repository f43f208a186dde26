package report

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/reclog/rba"
)

// leadingDays takes only a small d after a few digits, so that an RBA as it is printed is never a duration.
var leadingDays = regexp.MustCompile(`^(\d{1,4})d(\d.*)?$`)

// ParseDuration is [time.ParseDuration], but the value may start with days of 24 hours, as in 1d or 2d12h.
func ParseDuration(value string) (time.Duration, error) {
	if parts := leadingDays.FindStringSubmatch(value); parts != nil {
		days, _ := strconv.Atoi(parts[1])
		value = strconv.Itoa(24*days) + "h" + parts[2]
	}
	return time.ParseDuration(value)
}

// parseTime reads a time, in UTC as reports print it unless it has a zone, or how long ago. It knows no zone by name
// but UTC, since one such as CST stands for several.
func parseTime(value string) (rba.LRSN, error) {
	if ago, err := ParseDuration(strings.TrimSuffix(value, " ago")); err == nil && ago >= 0 {
		return rba.LRSNAt(time.Now().Add(-ago)), nil
	} else if value == "now" {
		return rba.LRSNAt(time.Now()), nil
	} else if t, err := time.Parse("Mon Jan _2 15:04:05 UTC 2006", value); err == nil { // as date -u prints it
		return rba.LRSNAt(t), nil
	}
	text := strings.Replace(strings.TrimSuffix(strings.ToUpper(value), " UTC"), " ", "T", 1)
	for _, clock := range []string{"T15:04:05", "T15:04", ""} {
		for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700"} {
			if t, err := time.Parse(time.DateOnly+clock+zone, text); err == nil && (clock != "" || zone == "") {
				return rba.LRSNAt(t), nil
			}
		}
	}
	return 0, fmt.Errorf("%.40q is not a time: want one such as 2027-01-02T03:04:05Z, or how long ago, such as 15m or 1d", value)
}

// ParseUntil reads a time, or how long ago, as the end of a range. Times are printed to the microsecond, and one that
// is copied from a report takes in its own record.
func ParseUntil(value string) (rba.LRSN, error) {
	lrsn, err := parseTime(value)
	return lrsn + 999 - lrsn%1000, err
}
