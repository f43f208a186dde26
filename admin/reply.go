package admin

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/reclog/internal/mqsc"
)

// An Outcome says how a command went.
type Outcome string

// The outcomes.
const (
	OK          Outcome = "ok"
	SyntaxError Outcome = "syntax error" // it was not run
	Failed      Outcome = "failed"
)

// A Reply is the answer to one command.
type Reply struct {
	Command  string   `json:"command,omitempty"` // its verb and object, spelt out
	Outcome  Outcome  `json:"outcome"`
	Errors   []Fault  `json:"errors,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Objects  []Object `json:"objects,omitempty"`
	// WantsStore means that the command would set up part of a store, and that the log has none.
	WantsStore bool `json:"-"`
}

// A Fault is one reason why a command was not done.
type Fault struct {
	Reason string `json:"reason"`
	Offset int    `json:"offset"` // of the word at fault, in bytes; -1 if no word is
}

func syntaxReply(err *mqsc.SyntaxError) Reply {
	return Reply{Outcome: SyntaxError, Errors: []Fault{{err.Reason, err.Offset}}}
}

func (r *Reply) fail(err error) Reply {
	r.Outcome, r.Errors = Failed, append(r.Errors, Fault{err.Error(), -1})
	return *r
}

// reject records a syntax error, if err is not nil.
func (r *Reply) reject(w mqsc.Word, err error) {
	if err != nil {
		r.Outcome, r.Errors = SyntaxError, append(r.Errors, Fault{err.Error(), w.Offset})
	}
}

// lack answers for a keyword that only MQ has.
func (r *Reply) lack(w mqsc.Word, harmless []string) {
	value := strings.ToUpper(strings.TrimSpace(strings.Join(w.Values, ",")))
	if slices.Contains(harmless, "*") || slices.Contains(harmless, value) {
		r.Warnings = append(r.Warnings, spell(w)+" has no effect here, and is not stored")
		return
	}
	reason := spell(w) + " is not supported, and ignoring it would change what the command means; remove it"
	if len(harmless) > 0 {
		reason += fmt.Sprintf(", or use %s(%s)", w.Key, harmless[0])
	}
	r.Errors = append(r.Errors, Fault{reason, w.Offset})
	if r.Outcome == OK {
		r.Outcome = Failed
	}
}

// An Object is one thing that is displayed. Its first attribute says which.
type Object []Attribute

// An Attribute is displayed as KEY(value).
type Attribute struct{ Key, Value string }

// Number returns an attribute that is a number.
func Number[T int | int64 | uint64](key string, n T) Attribute {
	return Attribute{key, strconv.FormatInt(int64(n), 10)}
}

// YesNo returns an attribute that is YES or NO.
func YesNo(key string, yes bool) Attribute {
	if yes {
		return Attribute{key, "YES"}
	}
	return Attribute{key, "NO"}
}

// Get returns the value of an attribute, or "" if there is none.
func (o Object) Get(key string) string {
	if i := slices.IndexFunc(o, func(a Attribute) bool { return a.Key == key }); i >= 0 {
		return o[i].Value
	}
	return ""
}

// MarshalJSON gives an object of strings.
func (o Object) MarshalJSON() ([]byte, error) {
	members := make(map[string]string, len(o))
	for _, a := range o {
		members[a.Key] = a.Value
	}
	return json.Marshal(members)
}
