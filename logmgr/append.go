package logmgr

import (
	"context"
	"fmt"

	"example.com/reclog/compress"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/ring"
	"example.com/reclog/rba"
)

// Append adds a record to the log's buffer, and returns its RBA. It is durable only after [Log.Force], or a
// later record's. Append copies data. While the ring is full it waits. A record that is larger than the ring is
// written as offload makes room, and once that has begun only Close ends the wait.
func (l *Log) Append(ctx context.Context, data []byte) (rba.RBA, error) {
	return l.appendOne(ctx, data, l.state().Compression, false)
}

// AppendRaw is [Log.Append] for data that is not worth compressing, whatever the log's setting.
func (l *Log) AppendRaw(ctx context.Context, data []byte) (rba.RBA, error) {
	return l.appendOne(ctx, data, compress.None, false)
}

// Force returns once the record at this RBA, and every one before it, is durable. Concurrent calls share writes.
func (l *Log) Force(ctx context.Context, at rba.RBA) error {
	return l.writer.Force(ctx, max(at, at+1))
}

// Write appends a record and forces it. If ctx ends or the log fails after the append, the error is
// [ErrUnknownOutcome], and the RBA says where to look.
func (l *Log) Write(ctx context.Context, data []byte) (rba.RBA, error) {
	return l.appendOne(ctx, data, l.state().Compression, true)
}

func (l *Log) appendOne(ctx context.Context, data []byte, mode compress.Mode, force bool) (_ rba.RBA, err error) {
	if len(data) > RecordBytesMax {
		return 0, tooLarge(data)
	}
	var entries [1]ring.Entry
	makePlain(&entries[0], data)
	if mode != compress.None {
		b := batches.Get().(*batch)
		defer b.recycle()
		entries[0].Data[0], entries[0].Codec = l.compress(b, data, mode)
	}
	if force {
		err = l.writer.Write(ctx, entries[:], ring.Claim{})
	} else {
		err = l.writer.Append(ctx, entries[:], ring.Claim{})
	}
	return entries[0].RBA, err
}

// AppendBatch appends records one after another, such that a crash keeps all of them or none, and appends their
// RBAs to dst. Forcing any of them forces all.
func (l *Log) AppendBatch(ctx context.Context, dst []rba.RBA, records ...[]byte) ([]rba.RBA, error) {
	b, mode := batches.Get().(*batch), l.state().Compression
	defer b.recycle()
	for _, data := range records {
		if len(data) > RecordBytesMax {
			return dst, tooLarge(data)
		}
		var e ring.Entry
		makePlain(&e, data)
		if mode != compress.None {
			e.Data[0], e.Codec = l.compress(b, data, mode)
		}
		b.entries = append(b.entries, e)
	}
	if err := l.writer.Append(ctx, b.entries, ring.Claim{}); err != nil {
		return dst, err
	}
	for i := range b.entries {
		dst = append(dst, b.entries[i].RBA)
	}
	return dst, nil
}

// A batch is the scratch space of one append.
type batch struct {
	entries    []ring.Entry
	joined     []byte
	compressed []byte
}

func (b *batch) recycle() {
	clear(b.entries)
	b.entries, b.compressed = b.entries[:0], b.compressed[:0]
	batches.Put(b)
}

func makePlain(e *ring.Entry, data []byte) {
	e.Type, e.RM, e.Data[0] = format.Plain, format.Application, data
}

func tooLarge(data []byte) error {
	return fmt.Errorf("%w: a record of %d bytes is over the limit of 128 MiB", ErrTooLarge, len(data))
}
