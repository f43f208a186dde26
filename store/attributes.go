package store

import (
	"slices"
	"strings"
)

// Attributes are named values that a layer above keeps with a queue's definition, up to 1 KiB in all. They mean nothing
// to the store. Neither a key nor a value can hold a line break, nor a key "=".
type Attributes string

// Get returns the value of a key, or "".
func (a Attributes) Get(key string) string {
	for line := range strings.SplitSeq(string(a), "\n") {
		if k, value, _ := strings.Cut(line, "="); k == key {
			return value
		}
	}
	return ""
}

// With returns the attributes with a key set to a value, or without it if that is "".
func (a Attributes) With(key, value string) Attributes {
	lines := slices.DeleteFunc(strings.Split(string(a), "\n"), func(line string) bool {
		return line == "" || strings.HasPrefix(line, key+"=")
	})
	if value != "" {
		lines = append(lines, key+"="+value)
	}
	slices.Sort(lines)
	return Attributes(strings.Join(lines, "\n"))
}
