package qmgr

import (
	"context"
	"maps"

	"example.com/reclog/admin"
)

// A definer runs DEFINE and ALTER for one kind of object.
type definer[T any] struct {
	object string
	find   func(name string) (T, bool)
	// set stores the object with the request's attributes, and takes the rest from a model.
	set func(ctx context.Context, r *admin.Request, model T) error
}

func (d definer[T]) define(ctx context.Context, r *admin.Request) error {
	model, found := d.find(r.Params["LIKE"])
	if !found && r.Has("LIKE") {
		return admin.NotFound(d.object, r.Params["LIKE"])
	}
	if _, found := d.find(r.Name); found && !r.Has("REPLACE") {
		return admin.Exists(d.object, r.Name)
	}
	return d.set(ctx, r, model)
}

func (d definer[T]) alter(ctx context.Context, r *admin.Request) error {
	old, found := d.find(r.Name)
	if !found {
		return admin.NotFound(d.object, r.Name)
	}
	return d.set(ctx, r, old)
}

// toDefine returns DEFINE's keywords, given ALTER's.
func toDefine(alter map[string]admin.Check) map[string]admin.Check {
	define := map[string]admin.Check{"LIKE": admin.AnyText, "REPLACE": nil, "NOREPLACE": nil}
	maps.Copy(define, alter)
	return define
}
