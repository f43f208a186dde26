package offload

import (
	"bufio"
	"context"
	"io"

	"example.com/reclog/archive"
)

// CopyObject puts an object of one destination in another.
func CopyObject(ctx context.Context, from, to archive.Destination, name string) error {
	object, err := from.Open(ctx, name)
	if err != nil {
		return err
	}
	defer object.Close()
	return to.Put(ctx, name, stream(ctx, object))
}

func stream(ctx context.Context, object archive.Object) io.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(objectReader{ctx, object}, 0, object.Size()), spanBytes)
}

type objectReader struct {
	ctx    context.Context
	object archive.Object
}

func (o objectReader) ReadAt(p []byte, offset int64) (int, error) {
	if err := o.object.ReadAt(o.ctx, p, offset); err != nil {
		return 0, err
	}
	return len(p), nil
}
