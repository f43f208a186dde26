package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

const (
	// S3 takes up to 10,000 parts, of at least 5 MiB but for the last. So an object can reach 78 GiB.
	partBytes = 8 << 20
	partsMax  = 10_000

	// abortTimeout is short because a log that is closing waits for it.
	abortTimeout = time.Second
)

func (b *bucket) Put(ctx context.Context, name string, content io.Reader) error {
	err := b.put(ctx, name, content)
	if hasStatus(err, http.StatusPreconditionFailed) {
		err = fs.ErrExist
	}
	return b.describe("put", name, err)
}

func (b *bucket) put(ctx context.Context, name string, content io.Reader) error {
	// The conditional write decides. Looking first saves an upload that is bound to be refused.
	if _, err := b.head(ctx, name); err == nil {
		return fs.ErrExist
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	p := &part{content: content}
	if err := p.next(); err != nil {
		return err
	}
	if !p.last {
		return b.putParts(ctx, b.key(name), p)
	}
	_, err := b.client.PutObject(ctx, &s3.PutObjectInput{
		Bucket: &b.name, Key: b.key(name), Body: p.body(), ContentMD5: p.md5(), IfNoneMatch: new("*"),
	}, retryConflicts)
	return err
}

// retryConflicts repeats a write that raced with another to the same key. That does not help a multipart upload,
// which has to start over, and so fails.
func retryConflicts(o *s3.Options) {
	o.Retryer = retry.AddWithErrorCodes(o.Retryer, "ConditionalRequestConflict")
}

func (b *bucket) putParts(ctx context.Context, key *string, p *part) (err error) {
	upload, err := b.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: &b.name, Key: key})
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			b.abort(ctx, key, upload.UploadId)
		}
	}()
	var done []types.CompletedPart
	for p.buf.Len() > 0 {
		if len(done) == partsMax {
			return fmt.Errorf("the object is larger than %d GiB", partsMax*partBytes>>30)
		}
		number := new(int32(len(done) + 1))
		reply, err := b.client.UploadPart(ctx, &s3.UploadPartInput{
			Bucket: &b.name, Key: key, UploadId: upload.UploadId, PartNumber: number, Body: p.body(), ContentMD5: p.md5(),
		})
		if err != nil {
			return err
		}
		done = append(done, types.CompletedPart{PartNumber: number, ETag: reply.ETag})
		if err := p.next(); err != nil {
			return err
		}
	}
	_, err = b.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: &b.name, Key: key, UploadId: upload.UploadId, IfNoneMatch: new("*"),
		MultipartUpload: &types.CompletedMultipartUpload{Parts: done},
	})
	return err
}

// abort frees an upload's parts, which are billed though no listing shows them. If it fails they are left to the
// bucket's lifecycle rule, as after a crash.
func (b *bucket) abort(ctx context.Context, key, uploadID *string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
	defer cancel()
	_, _ = b.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &b.name, Key: key, UploadId: uploadID})
}

// A part is the piece of the content that is in memory, where a retry can read it again.
type part struct {
	content io.Reader
	buf     bytes.Buffer
	last    bool
}

// next reads the following part. After the last, it is empty.
func (p *part) next() error {
	p.buf.Reset()
	if p.last {
		return nil
	}
	if p.buf.Cap() == 0 { // with less to spare, reading would double the buffer
		p.buf = *bytes.NewBuffer(make([]byte, 0, partBytes+bytes.MinRead))
	}
	n, err := p.buf.ReadFrom(io.LimitReader(p.content, partBytes))
	p.last = n < partBytes
	return err
}

func (p *part) body() io.Reader { return bytes.NewReader(p.buf.Bytes()) }

func (p *part) md5() *string {
	sum := md5.Sum(p.buf.Bytes())
	return new(base64.StdEncoding.EncodeToString(sum[:]))
}
