package check

import (
	"strings"

	"example.com/reclog/internal/mqsc"
)

// A filter is how a command chose its entries. The zero value hides nothing.
type filter struct {
	name, cluster string // patterns; empty for all
	hidden        kinds
	implied       Entry // what WHERE says of every entry, whether or not it is displayed
}

// restrict applies one parameter of a command.
func (f *filter) restrict(key, value string) {
	pattern := operand(value)
	if pattern == "*" {
		pattern = ""
	}
	switch key {
	case "CLUSQMGR":
		f.name = pattern
	case "CLUSTER":
		f.cluster = pattern
	case "CHANNEL":
		if pattern != "" {
			f.hidden = allKinds
		}
	case "WHERE":
		f.where(strings.Fields(value))
	}
}

// where takes a condition that it cannot reason about to hide any entry.
func (f *filter) where(words []string) {
	if len(words) != 3 {
		f.hidden = allKinds
		return
	}
	key, operator, value := strings.ToUpper(words[0]), strings.ToUpper(words[1]), operand(words[2])
	var named kinds
	switch key {
	case "DEFTYPE":
		named = defTypes[value]
	case "QMTYPE":
		named = qmTypes[value]
	}
	switch {
	case named != 0 && operator == "EQ":
		f.hidden |= ^named
		f.implied.set(key, value)
	case named != 0 && operator == "NE":
		f.hidden |= named
	case key == "CLUSTER" && (operator == "EQ" || operator == "LK"):
		f.cluster = value
	default:
		f.hidden = allKinds
	}
}

// shows returns the kinds of entry in a cluster that the command, run on local, would have shown every one of.
func (f *filter) shows(local, cluster string) kinds {
	switch {
	case f.cluster != "" && !mqsc.Match(f.cluster, cluster):
		return 0
	case f.name == "":
		return ^f.hidden
	case mqsc.Match(f.name, local):
		return receivers &^ f.hidden
	}
	return 0
}

// operand reads a value as MQSC does: in upper case, unless it is quoted.
func operand(text string) string {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "'") {
		return strings.Trim(text, "'")
	}
	return strings.ToUpper(text)
}
