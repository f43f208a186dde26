package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/reclog/store"
)

// A home has queues: it is a store, or a structure.
type home interface {
	FindQueue(name string) (*store.Queue, error)
	DefineQueue(ctx context.Context, name string, opts store.QueueOptions) (*store.Queue, error)
}

func (r *Request) shared() bool { return r.Params["QSGDISP"] == "SHARED" }

// structure returns the value of CFSTRUCT, which MQ's scripts give as a blank for a private queue.
func (r *Request) structure() string { return strings.TrimRight(r.Params["CFSTRUCT"], " ") }

// home returns where a request's queue is, or is to be.
func (a *Admin) home(r *Request) (home, error) {
	switch {
	case !r.shared() && r.structure() != "":
		return nil, errors.New("CFSTRUCT is for a shared queue; add QSGDISP(SHARED), or remove it")
	case !r.shared():
		return a.store, nil
	case r.Has("PSID"):
		return nil, errors.New("a shared queue is in no page set; remove PSID")
	case r.structure() != "":
		return a.structure(r.structure())
	}
	return a.structureWith(r.Name)
}

// structureWith returns the one structure that has a queue. While another has failed, "none" is not known.
func (a *Admin) structureWith(queue string) (found *store.Structure, failure error) {
	for _, st := range a.store.Structures() {
		switch _, err := st.FindQueue(queue); {
		case err == nil && found != nil:
			return nil, fmt.Errorf("QLOCAL(%s) is in both CFSTRUCT(%s) and CFSTRUCT(%s); say which", queue, found.Info().Name, st.Info().Name)
		case err == nil:
			found = st
		case !errors.Is(err, store.ErrNoObject):
			failure = fmt.Errorf("QLOCAL(%s) may be in a structure that cannot be used: %w", queue, err)
		}
	}
	if found != nil {
		return found, nil
	}
	return nil, cmp.Or(failure, fmt.Errorf("%w: no shared queue is named %q", store.ErrNoObject, queue))
}

// anyQueue finds a private queue or, failing that, a shared one.
func (a *Admin) anyQueue(name string) (*store.Queue, error) {
	q, err := a.store.FindQueue(name)
	if !errors.Is(err, store.ErrNoObject) {
		return q, err
	}
	if st, sharedErr := a.structureWith(name); sharedErr == nil {
		return st.FindQueue(name)
	} else if !errors.Is(sharedErr, store.ErrNoObject) {
		return nil, sharedErr
	}
	return nil, err
}
