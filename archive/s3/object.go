package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"example.com/reclog/archive"
)

// readAttempts is for replies that break off. The client retries only until a reply's body begins.
const readAttempts = 3

var errBrokenReply = errors.New("the reply broke off")

func (b *bucket) Open(ctx context.Context, name string) (archive.Object, error) {
	head, err := b.head(ctx, name)
	if err != nil {
		return nil, b.describe("open", name, err)
	}
	return &object{bucket: b, name: name, size: aws.ToInt64(head.ContentLength), etag: head.ETag}, nil
}

func (b *bucket) head(ctx context.Context, name string) (*s3.HeadObjectOutput, error) {
	head, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: b.key(name)})
	if hasStatus(err, http.StatusNotFound) {
		return nil, fs.ErrNotExist
	}
	return head, err
}

type object struct {
	bucket *bucket
	name   string
	size   int64
	etag   *string // keeps reads from mixing two objects that had the same name
}

func (o *object) ReadAt(ctx context.Context, p []byte, offset int64) error {
	err := errBrokenReply
	for attempt := 0; attempt < readAttempts && errors.Is(err, errBrokenReply); attempt++ {
		err = o.get(ctx, p, offset)
	}
	return o.bucket.describe("read", o.name, err)
}

func (o *object) get(ctx context.Context, p []byte, offset int64) error {
	length := int64(len(p))
	switch {
	case length == 0:
		return ctx.Err()
	case offset < 0 || offset > o.size-length:
		return io.EOF
	}
	reply, err := o.bucket.client.GetObject(ctx, &s3.GetObjectInput{
		Bucket: &o.bucket.name, Key: o.bucket.key(o.name), IfMatch: o.etag,
		Range: new(fmt.Sprintf("bytes=%d-%d", offset, offset+length-1)),
	})
	if hasStatus(err, http.StatusNotFound) {
		return fs.ErrNotExist
	} else if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.ContentRange == nil && offset > 0 {
		return errors.New("the server does not honour Range")
	}
	if _, err := io.ReadFull(reply.Body, p); err != nil {
		// The cause is not wrapped, lest an EOF on the network pass for a short archive.
		return errors.Join(fmt.Errorf("%w: %s", errBrokenReply, err.Error()), ctx.Err())
	}
	return nil
}

func (o *object) Size() int64 { return o.size }

func (o *object) Close() error { return nil }
