// Package archive says where a log's full data sets are offloaded to, and how long they are kept. A
// [Destination] is a folder, a bucket (see package s3), or anything else that can store named objects.
package archive

import (
	"context"
	"io"
	"time"
)

// Options configure archiving. They are stored in the log, Open aside: a zero field means as stored, else the
// default.
type Options struct {
	// Off turns archiving off: the ring then wraps over released records, and otherwise pushes back, and
	// archives are deleted once it has wrapped past them. On turns it on again, and so does naming a destination.
	Off, On bool

	// To is the destination: a folder, or a URL that Open understands. By default it is the folder "archive"
	// in the log's directory, and in its mirror's. If it changes, the archives made before are still read from the old one.
	To string
	// Mirror is a second destination. A data set is reused only once both have it. Giving To without Mirror
	// keeps the stored one; "none" drops it.
	Mirror string
	// Open returns the destination that a URL names. A program that archives to S3 sets it to s3.Open.
	Open Opener

	// MaxArchives bounds the catalogue: 1 to 1000, 1000 by default. Past it the oldest archive is deleted or, if
	// it is still needed, is only found by its name.
	MaxArchives int
	// KeepFor holds each archive until its last record is this old. Negative, like the default, means no time.
	KeepFor time.Duration
	// HistoryBytes is how much of the archives that nothing holds is kept anyway, for logprint: 1 GiB by
	// default, and none if negative. It gives way when the disk is full.
	HistoryBytes int64
	// Every ends the current data set early, and offloads it, once it holds a record this old. That bounds what
	// the loss of the log's disk can cost a quiet log. At least a second; negative, like the default, means never.
	Every time.Duration
	// Lazy archives only what the ring cannot hold: a full data set waits until half the ring is full, and gets no archive
	// if nothing holds it by then. It is not stored, and applies only with no history, and no To, Mirror, KeepFor or Every.
	Lazy bool
}

// An Opener returns the destination that a URL names. The URL is stored in the log and shown in messages, so
// it must hold no secret.
type Opener func(ctx context.Context, url string) (Destination, error)

// A Destination stores objects under flat names. Its methods may be called concurrently, and return soon after
// their context ends. Errors wrap [io/fs.ErrExist] and [io/fs.ErrNotExist] as noted.
type Destination interface {
	// Put stores content, durably and atomically: the object is whole or absent. It never replaces one, but
	// fails with ErrExist. After any error the object may be there all the same.
	Put(ctx context.Context, name string, content io.Reader) error
	// Open returns an object, or ErrNotExist.
	Open(ctx context.Context, name string) (Object, error)
	// Delete removes an object, if it is there.
	Delete(ctx context.Context, name string) error
	// List returns the objects whose names start with prefix, sorted by name.
	List(ctx context.Context, prefix string) ([]Info, error)
}

// An Object is a stored object, open for reading. Its methods may be called concurrently.
type Object interface {
	// ReadAt fills p from this offset, or fails.
	ReadAt(ctx context.Context, p []byte, offset int64) error
	// Size returns the object's length.
	Size() int64
	io.Closer
}

// Info describes a stored object.
type Info struct {
	Name string
	Size int64
}
