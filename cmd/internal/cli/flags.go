package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"example.com/reclog/compress"
	"example.com/reclog/rba"
	"example.com/reclog/report"
)

// RBA returns a flag value that reads an RBA in hexadecimal into p.
func RBA(p *rba.RBA) pflag.Value { return value[rba.RBA]{p, "RBA", rba.Parse} }

// Name returns a flag value that reads a path or URL into p. An empty one is most likely an unset shell variable.
func Name(p *string) pflag.Value {
	return value[string]{p, "NAME", func(s string) (string, error) {
		if s == "" {
			return "", errors.New("want a name that is not empty")
		}
		return s, nil
	}}
}

// Count returns a flag value that reads a number above zero into p. To an option, zero means the default,
// which is not what someone who types it means.
func Count(p *int, want string) pflag.Value {
	return value[int]{p, "N", func(s string) (int, error) {
		if n, err := strconv.Atoi(s); err == nil && n > 0 {
			return n, nil
		}
		return 0, errors.New("want " + want)
	}}
}

// Size returns a flag value that reads a size above zero, such as 64MiB, into p.
func Size(p *int64, want string) pflag.Value {
	return value[int64]{p, "SIZE", func(s string) (int64, error) {
		if n, err := humanize.ParseBytes(s); err == nil && n > 0 && n <= math.MaxInt64 {
			return int64(n), nil
		}
		return 0, errors.New("want " + want)
	}}
}

// Allowance is like [Size], but also reads 0, as the -1 that means none to an option.
func Allowance(p *int64) pflag.Value {
	return value[int64]{p, "SIZE", func(s string) (int64, error) {
		if n, err := humanize.ParseBytes(s); err == nil && n <= math.MaxInt64 {
			return cmp.Or(int64(n), -1), nil
		}
		return 0, errors.New("want a size such as 10GiB, or 0")
	}}
}

// Duration returns a flag value that reads a time above zero, such as 90s, into p.
func Duration(p *time.Duration) pflag.Value {
	return value[time.Duration]{p, "TIME", func(s string) (time.Duration, error) {
		if d, err := report.ParseDuration(s); err == nil && d > 0 {
			return d, nil
		}
		return 0, errors.New("want a time above zero, such as 90s, 15m, 12h or 7d")
	}}
}

// Period is like [Duration], but also reads "never", as the -1 that means so to an option.
func Period(p *time.Duration) pflag.Value {
	return value[time.Duration]{p, "TIME", func(s string) (d time.Duration, _ error) {
		if s == "never" {
			return -1, nil
		} else if err := Duration(&d).Set(s); err != nil {
			return 0, fmt.Errorf("%w, or never", err)
		}
		return d, nil
	}}
}

// Compression returns a flag value that reads the name of a compression mode into p.
func Compression(p *compress.Mode) pflag.Value {
	return value[compress.Mode]{p, "MODE", compress.ParseMode}
}

type value[T comparable] struct {
	p     *T
	kind  string
	parse func(string) (T, error)
}

func (v value[T]) Type() string { return v.kind }

func (v value[T]) Set(s string) (err error) {
	*v.p, err = v.parse(s)
	return err
}

// String gives nothing for the zero value, so that help does not show it as a default.
func (v value[T]) String() string {
	var zero T
	if *v.p == zero {
		return ""
	}
	return fmt.Sprint(*v.p)
}
