// Package check judges the manual cluster sender channels of queue managers, IBM MQ's or reclog's, by what
// DISPLAY CLUSQMGR shows on each. Gather the output in an [Input], and ask it for a [Report].
package check

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"example.com/reclog/report"
)

// The values of DEFTYPE, then of QMTYPE.
const (
	receiver  = "CLUSRCVR" // the local queue manager
	automatic = "CLUSSDRA" // learnt, with no manual sender
	accepted  = "CLUSSDRB" // a manual sender that its target has accepted
	pending   = "CLUSSDR"  // a manual sender that it has not

	full    = "REPOS"
	partial = "NORMAL"
)

// kinds is a set of pairs of DEFTYPE and QMTYPE: those that an entry may be, a filter lets by, or a rule looks for.
type kinds uint8

const (
	receivers kinds = 0b11 << (2 * iota)
	automatics
	accepteds
	pendings

	fulls    kinds = 0b01010101
	partials kinds = 0b10101010
	allKinds       = fulls | partials
)

// An absent value may be any.
var (
	defTypes = map[string]kinds{"": allKinds, receiver: receivers, automatic: automatics, accepted: accepteds, pending: pendings}
	qmTypes  = map[string]kinds{"": allKinds, full: fulls, partial: partials}
)

// An Entry is what a queue manager knows of one member of one cluster. What the input does not tell is empty.
type Entry struct {
	Name    string `json:"name"`
	Cluster string `json:"-"`
	Channel string `json:"channel"`
	ConName string `json:"conname,omitempty"`
	DefType string `json:"deftype,omitempty"`
	QMType  string `json:"qmtype,omitempty"`
	id      string // tells a queue manager from an earlier one of its name
}

type entryKey struct{ cluster, name, channel string }

func (e *Entry) key() entryKey { return entryKey{e.Cluster, e.Name, e.Channel} }
func (e *Entry) kinds() kinds  { return defTypes[e.DefType] & qmTypes[e.QMType] }
func (e *Entry) manual() bool  { return e.DefType == accepted || e.DefType == pending }

// vague reports whether the entry lacks an attribute on which a rule may turn.
func (e *Entry) vague() bool { return e.DefType == "" || e.QMType == "" && e.DefType != pending }

// field returns the place for an attribute, or nil if the check has no use for it.
func (e *Entry) field(key string) *string {
	switch key {
	case "CLUSQMGR":
		return &e.Name
	case "CLUSTER":
		return &e.Cluster
	case "CHANNEL":
		return &e.Channel
	case "CONNAME":
		return &e.ConName
	case "DEFTYPE":
		return &e.DefType
	case "QMTYPE":
		return &e.QMType
	case "QMID":
		return &e.id
	}
	return nil
}

// set makes a value printable as it comes in, so that no form of report has to.
func (e *Entry) set(key, value string) {
	if key == "DEFTYPE" || key == "QMTYPE" {
		value = strings.ToUpper(value)
	}
	if field := e.field(key); field != nil {
		*field = report.Printable(strings.TrimSpace(value))
	}
}

func (e *Entry) validate() error {
	switch {
	case e.Name == "" || e.Cluster == "" || e.Channel == "":
		return errors.New("an entry lacks CLUSQMGR, CHANNEL or CLUSTER, which MQ always shows")
	case defTypes[e.DefType] == 0:
		return fmt.Errorf("DEFTYPE(%s) is not a known value", e.DefType)
	case qmTypes[e.QMType] == 0:
		return fmt.Errorf("QMTYPE(%s) is not a known value", e.QMType)
	}
	return nil
}

// merge adds what another command showed of the same entry, and reports whether the two agree.
func (e *Entry) merge(other *Entry) bool {
	agree := e.kinds()&other.kinds() != 0
	e.ConName = cmp.Or(other.ConName, e.ConName)
	e.DefType = cmp.Or(other.DefType, e.DefType)
	e.QMType = cmp.Or(other.QMType, e.QMType)
	return agree
}
