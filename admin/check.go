package admin

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/reclog/internal/mqsc"
)

// A Check returns a value in its usual form, or an error that says what is wanted.
type Check func(value string) (string, error)

// AnyText accepts every value.
func AnyText(value string) (string, error) { return value, nil }

// OneName accepts a name that is not generic.
func OneName(name string) (string, error) {
	if mqsc.Generic(name) {
		return "", errors.New("want one name; only DISPLAY and BACKUP take a generic one")
	}
	return name, nil
}

// OneOf accepts these values, in any case.
func OneOf(choices ...string) Check {
	return func(value string) (string, error) {
		value = strings.ToUpper(value)
		if !slices.Contains(choices, value) {
			return "", fmt.Errorf("want %s", either(choices))
		}
		return value, nil
	}
}

// Between accepts the whole numbers from least to most.
func Between(least, most int) Check {
	return func(value string) (string, error) {
		n, err := strconv.Atoi(value)
		if err != nil || n < least || n > most {
			return "", fmt.Errorf("want a number from %d to %d", least, most)
		}
		return strconv.Itoa(n), nil
	}
}

func either(choices []string) string {
	last := len(choices) - 1
	if last < 1 {
		return strings.Join(choices, "")
	}
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}
