package admin

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"example.com/reclog/internal/mqsc"
)

// A Command is a row of the command table. It has either Run or List.
type Command struct {
	Verb, Object string
	// Name checks the value in parentheses after the object. If it is nil, there must be none.
	Name Check
	// Params are the keywords that the command takes. One with a nil Check takes no value.
	Params map[string]Check
	// Required are those of Params that must be given.
	Required []string
	// Plural are those of Params that take a list. Their Check is given it with commas between the values.
	Plural []string
	// Lacks are MQ's keywords that have no counterpart here, each with the values that ask for nothing but what
	// happens anyway: "*" is any, and "" is blank or none. Those get a warning. Any other fails the command.
	Lacks map[string][]string

	// Run makes a change, once the request has passed all of those checks.
	Run func(context.Context, *Request) error
	// List returns the objects to display. If the command has a Name, that selects by their first attributes.
	List func(context.Context, *Request) ([]Object, error)
	// Text and Numbers are the attributes that may be asked for, or tested with WHERE.
	Text, Numbers []string
	// Always are shown whatever is asked for, as an object's first attribute is.
	Always []string

	// NeedsStore makes it fail on a plain log.
	NeedsStore bool

	takesList bool // of names
}

// Every command of MQ for z/OS may say which members of a group are to run it. Blank means this one.
var lacksScope = map[string][]string{"CMDSCOPE": {""}}

// Lacks makes a [Command]'s Lacks of CMDSCOPE, others, and the keywords that only tune MQ's own machinery, whatever their values.
func Lacks(others map[string][]string, tuning ...string) map[string][]string {
	all := maps.Clone(lacksScope)
	maps.Copy(all, others)
	for _, key := range tuning {
		all[key] = []string{"*"}
	}
	return all
}

// Lists makes a [Command]'s List of a function that neither waits nor fails.
func Lists(list func(*Request) []Object) func(context.Context, *Request) ([]Object, error) {
	return func(_ context.Context, r *Request) ([]Object, error) { return list(r), nil }
}

func (c *Command) title() string { return c.Verb + " " + c.Object }

func (c *Command) shows(key string) bool {
	return slices.Contains(c.Text, key) || slices.Contains(c.Numbers, key)
}

// find returns the command that the first two words name.
func (a *Admin) find(words []mqsc.Word) (*Command, *mqsc.SyntaxError) {
	var verbs, objects []string
	for i, c := range a.commands {
		verbs = append(verbs, c.Verb)
		if len(words) == 0 || words[0].Key != c.Verb || words[0].Values != nil {
			continue
		}
		if len(words) > 1 && words[1].Key == c.Object {
			return &a.commands[i], nil
		}
		objects = append(objects, c.Object)
	}
	if objects == nil {
		slices.Sort(verbs)
		return nil, &mqsc.SyntaxError{Reason: "want a command that starts with " + either(slices.Compact(verbs))}
	}
	slices.Sort(objects)
	return nil, &mqsc.SyntaxError{
		Offset: words[min(1, len(words)-1)].Offset, Reason: fmt.Sprintf("after %s, want %s", words[0].Key, either(objects)),
	}
}
