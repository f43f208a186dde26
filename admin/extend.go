package admin

import (
	"context"
	"errors"
	"maps"
	"slices"

	"example.com/reclog/store"
)

// QueueAttributes are further attributes of local queues, which a layer above keeps in their [store.Attributes].
type QueueAttributes struct {
	// Params are their keywords in DEFINE and ALTER QLOCAL. One that the commands lacked is lacked no more.
	Params map[string]Check
	// Set returns a queue's attributes as a request leaves them. It is called even if that has none of Params.
	Set func(*Request, store.Attributes) (store.Attributes, error)
	// Show returns what DISPLAY adds for a queue, and Text names all that it may.
	Show func(store.Attributes) Object
	Text []string
	// Changed, if not nil, is called after a queue has been defined, altered or deleted.
	Changed func()
}

// AddQueueAttributes adds attributes to the commands for local queues. Call it before the Admin is in use.
func (a *Admin) AddQueueAttributes(more QueueAttributes) {
	a.attributes = append(a.attributes, more)
	for i := range a.commands {
		switch c := &a.commands[i]; c.title() {
		case "DEFINE QLOCAL", "ALTER QLOCAL":
			maps.Copy(c.Params, more.Params)
		case "DISPLAY QLOCAL", "DISPLAY QUEUE":
			c.Text = slices.Concat(c.Text, more.Text)
		}
	}
}

func (a *Admin) queueChanged() {
	for _, more := range a.attributes {
		if more.Changed != nil {
			more.Changed()
		}
	}
}

// A Router is a layer above the store that has names for queues elsewhere.
type Router struct {
	// Enqueue takes every message that is put, but those for a shared queue.
	Enqueue func(tx *store.Tx, queue string, m store.Message) error
	// Elsewhere reports whether a name is one of those. No local queue is defined over it.
	Elsewhere func(name string) bool
	// Open, if not nil, reports whether any name at all may be one. Then a put defines no queue, though DEFINE does.
	Open func() bool
	// List, if not nil, returns those that DISPLAY QUEUE shows after the local ones, and Text names their attributes.
	List func(*Request) []Object
	Text []string
}

// SetRouter sets the router. Call it before the Admin is in use.
func (a *Admin) SetRouter(r Router) {
	a.router = r
	for i := range a.commands {
		if c := &a.commands[i]; c.title() == "DISPLAY QUEUE" {
			c.Text = slices.Concat(c.Text, r.Text)
		}
	}
}

func (a *Admin) elsewhere(name string) bool {
	return a.router.Elsewhere != nil && a.router.Elsewhere(name)
}

func (a *Admin) listEveryQueue(r *Request) []Object {
	if a.router.List == nil || r.shared() || r.structure() != "" {
		return a.listQueues(r)
	}
	return append(a.listQueues(r), a.router.List(r)...)
}

// createQueue defines a queue with the default settings, unless its name may be that of one elsewhere.
func (a *Admin) createQueue(ctx context.Context, name string) (q *store.Queue, _ error) {
	err := a.exclusively(ctx, func() (err error) {
		if !a.elsewhere(name) && (a.router.Open == nil || !a.router.Open()) {
			q, err = a.store.Queue(ctx, name)
		}
		return err
	})
	return q, err
}

var errElsewhere = errors.New("the queue is a remote one; get its messages where they arrive")
