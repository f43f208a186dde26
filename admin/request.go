package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/reclog/internal/mqsc"
)

// A Request is what a [Command] was given, checked.
type Request struct {
	Name   string
	Params map[string]string

	names []string // if a list was given
	asked []string // attributes to display; none means all
	where func(Object) bool
	by    string // the attribute that where tests
}

// Has reports whether a keyword was given.
func (r *Request) Has(key string) bool {
	_, given := r.Params[key]
	return given
}

// Int returns the value of a keyword that [Between] checked, or otherwise if it was not given.
func (r *Request) Int(key string, otherwise int) int {
	if n, err := strconv.Atoi(r.Params[key]); err == nil {
		return n
	}
	return otherwise
}

// Text returns the value of a keyword, less the blanks that MQ pads it with, or otherwise if it was not given.
func (r *Request) Text(key, otherwise string) string {
	if !r.Has(key) {
		return otherwise
	}
	return strings.TrimRight(r.Params[key], " ")
}

// bind checks every word, so that one reply names all that is wrong with a command.
func (c *Command) bind(object mqsc.Word, words []mqsc.Word) (*Request, Reply) {
	r, reply := &Request{Params: map[string]string{}}, Reply{Command: c.title(), Outcome: OK}
	var err error
	reply.reject(object, r.name(c, object))

	seen := map[string]bool{}
	for _, w := range words {
		check, known := c.Params[w.Key]
		harmless, lacked := c.Lacks[w.Key]
		switch {
		case seen[w.Key]:
			err = fmt.Errorf("%s is given twice", w.Key)
		case seen["NO"+w.Key] || strings.HasPrefix(w.Key, "NO") && seen[w.Key[2:]]:
			err = fmt.Errorf("%s is given with its opposite", w.Key)
		case known && (w.Values != nil || !c.shows(w.Key)):
			if w.Values != nil && slices.Contains(c.Plural, w.Key) {
				w.Values = []string{strings.Join(w.Values, ",")}
			}
			r.Params[w.Key], err = valueOf(w, check)
		case c.shows(w.Key), w.Key == "ALL" && c.List != nil:
			_, err = valueOf(w, nil)
			r.asked = append(r.asked, w.Key)
		case w.Key == "WHERE" && len(c.Text) > 0:
			err = r.filter(c, w.Values)
		case lacked:
			err = nil
			reply.lack(w, harmless)
		default:
			err = fmt.Errorf("%s is not a keyword of %s%s", w.Key, c.title(), c.choices())
		}
		seen[w.Key] = true
		reply.reject(w, err)
	}
	for _, key := range c.Required {
		if !seen[key] {
			reply.reject(object, fmt.Errorf("%s needs %s", c.title(), key))
		}
	}
	return r, reply
}

// name takes the name after the object, or the list of them.
func (r *Request) name(c *Command, object mqsc.Word) (err error) {
	if values := object.Values; c.takesList && len(values) > 1 {
		for i := 0; i < len(values) && err == nil; i++ {
			object.Values = values[i : i+1]
			err = r.name(c, object)
			r.names = append(r.names, r.Name)
		}
		return err
	}
	r.Name, err = valueOf(object, c.Name)
	if err == nil && c.Name != nil && r.Name == "" {
		err = fmt.Errorf("the name in %s() is empty", object.Key)
	}
	return err
}

func (c *Command) choices() string {
	keys := slices.Concat(slices.DeleteFunc(slices.Sorted(maps.Keys(c.Params)), c.shows), c.Text, c.Numbers)
	if len(keys) == 0 {
		return ""
	}
	return "; want " + either(keys)
}

func valueOf(w mqsc.Word, check Check) (string, error) {
	switch {
	case check == nil && w.Values == nil:
		return "", nil
	case check == nil:
		return "", fmt.Errorf("%s takes no value here", w.Key)
	case w.Values == nil:
		return "", fmt.Errorf("%s needs a value, in parentheses", w.Key)
	case len(w.Values) > 1:
		return "", fmt.Errorf("%s takes one value; put it in quotes if it has blanks or commas", w.Key)
	}
	value, err := check(strings.Join(w.Values, ""))
	if err != nil {
		return "", fmt.Errorf("%s: %w", spell(w), err)
	}
	return value, nil
}

func spell(w mqsc.Word) string {
	if w.Values == nil {
		return w.Key
	}
	return w.Key + "(" + strings.Join(w.Values, ",") + ")"
}

func (r *Request) filter(c *Command, values []string) error {
	if len(values) != 3 {
		return errors.New("want WHERE(keyword operator value)")
	}
	r.by = values[0]
	if !c.shows(r.by) {
		return fmt.Errorf("WHERE cannot test %s; want %s", r.by, either(slices.Concat(c.Text, c.Numbers)))
	}
	test, err := mqsc.Where(values[1], values[2], slices.Contains(c.Numbers, r.by))
	r.where = func(o Object) bool { return test(o.Get(r.by)) }
	return err
}

// display returns the objects and the attributes that the request selects.
func (r *Request) display(ctx context.Context, c *Command) ([]Object, error) {
	objects, err := c.List(ctx, r)
	if err != nil {
		return nil, err
	}
	if c.Name != nil {
		objects = slices.DeleteFunc(objects, func(o Object) bool { return !mqsc.Match(r.Name, o[0].Value) })
		if len(objects) == 0 && !mqsc.Generic(r.Name) {
			return nil, NotFound(c.Object, r.Name)
		}
	}
	if r.where != nil {
		objects = slices.DeleteFunc(objects, func(o Object) bool { return !r.where(o) })
	}
	if len(r.asked) > 0 && !slices.Contains(r.asked, "ALL") {
		for i, o := range objects {
			name := o[0].Key
			objects[i] = slices.DeleteFunc(o, func(a Attribute) bool {
				return a.Key != name && a.Key != r.by && !slices.Contains(r.asked, a.Key) && !slices.Contains(c.Always, a.Key)
			})
		}
	}
	return objects, nil
}

// NotFound is the error for an object that a command names, and that does not exist.
func NotFound(object, name string) error {
	return fmt.Errorf("%s(%s) was not found; a name with lower case needs quotes", object, name)
}

// Exists is the error for an object that a DEFINE without REPLACE names, and that exists.
func Exists(object, name string) error {
	return fmt.Errorf("%s(%s) exists already; add REPLACE, or use ALTER", object, name)
}
