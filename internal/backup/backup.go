// Package backup defines the bytes of a backup: a manifest, and then the files of the resources that can be backed
// up, as extents.
package backup

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"slices"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// A Manifest says how to restart on top of a backup's files.
type Manifest struct {
	Hold       rba.RBA // restart needs the log from here
	At         rba.RBA // the files hold no change from here on
	Time       rba.LRSN
	Checkpoint bsds.Checkpoint
	Resources  []bsds.Resource
}

func (m *Manifest) code(c *format.Coder) {
	format.Number(c, &m.Hold)
	format.Number(c, &m.At)
	format.Number(c, &m.Time)
	m.Checkpoint.Code(c)
	format.List(c, &m.Resources, func(r *bsds.Resource) { r.Code(c) })
}

// An Extent is a part of a file in the log's directory. The file is at least long enough for it, even if it is empty.
type Extent struct {
	File   string
	Offset int64
	Data   []byte
}

// ExtentBytesMax bounds an extent's data.
const ExtentBytesMax = 1 << 20

// A backup is the magic and then chunks, each a header, a head and data. The first chunk's head is the manifest, and
// the last is empty.
const (
	magic            = "reclogBK"
	chunkHeaderBytes = 12 // the lengths of the head and the data, and a checksum of all three
	headBytesMax     = 64 << 10
)

var le = binary.LittleEndian

func writeChunk(w io.Writer, head, data []byte) error {
	b := le.AppendUint32(le.AppendUint32(make([]byte, 0, chunkHeaderBytes+len(head)), uint32(len(head))), uint32(len(data)))
	b = append(le.AppendUint32(b, checksum(b, head, data)), head...)
	_, err := w.Write(b)
	if err == nil && len(data) > 0 {
		_, err = w.Write(data)
	}
	return err
}

func checksum(lengths, head, data []byte) uint32 {
	return format.Checksum(le.AppendUint32(slices.Concat(lengths, head), format.Checksum(data)))
}

// Write writes a backup.
func Write(w io.Writer, m *Manifest, extents iter.Seq2[Extent, error]) error {
	var c format.Coder
	m.code(&c)
	if _, err := w.Write(append([]byte(magic), format.Version)); err != nil {
		return err
	} else if err := writeChunk(w, c.Bytes, nil); err != nil {
		return err
	}
	for e, err := range extents {
		if err == nil && (!validName(e.File) || len(e.Data) > ExtentBytesMax || e.Offset < 0) {
			err = fmt.Errorf("logmgr: a resource's image has a bad extent, of %d bytes of %q", len(e.Data), e.File)
		}
		if err != nil {
			return err
		}
		c.Bytes = c.Bytes[:0]
		e.code(&c)
		if err := writeChunk(w, c.Bytes, e.Data); err != nil {
			return err
		}
	}
	return writeChunk(w, nil, nil)
}

func (e *Extent) code(c *format.Coder) {
	c.Text(&e.File)
	format.Number(c, &e.Offset)
}

// validName keeps a backup from writing anywhere but beside the log, or over the log itself.
func validName(name string) bool {
	return filepath.IsLocal(name) && name == filepath.Base(name) && name != "." && !bsds.IsLogFile(name)
}

// ErrDamaged means that a backup is not what was written.
var ErrDamaged = errors.New("the backup is damaged or cut short")

// A Reader reads a backup.
type Reader struct {
	Manifest
	r   io.Reader
	buf []byte
}

// NewReader reads a backup's manifest.
func NewReader(r io.Reader) (*Reader, error) {
	b := &Reader{r: r}
	start := make([]byte, len(magic)+1)
	if err := b.fill(start); err != nil {
		return nil, err
	} else if string(start[:len(magic)]) != magic {
		return nil, ErrDamaged
	} else if version := start[len(magic)]; version != format.Version {
		return nil, fmt.Errorf("%w: the backup has version %d, and this reclog reads version %d", bsds.ErrVersion, version, format.Version)
	}
	head, _, err := b.chunk()
	c := format.Coder{Bytes: head, Decoding: true}
	if b.code(&c); err == nil && !c.Done() {
		err = ErrDamaged
	}
	return b, err
}

func (b *Reader) fill(p []byte) error {
	_, err := io.ReadFull(b.r, p)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrDamaged
	}
	return err
}

func (b *Reader) chunk() (head, data []byte, _ error) {
	var header [chunkHeaderBytes]byte
	if err := b.fill(header[:]); err != nil {
		return nil, nil, err
	}
	headBytes, dataBytes := le.Uint32(header[:]), le.Uint32(header[4:])
	if headBytes > headBytesMax || dataBytes > ExtentBytesMax {
		return nil, nil, ErrDamaged
	}
	b.buf = slices.Grow(b.buf[:0], int(headBytes+dataBytes))[:headBytes+dataBytes]
	if err := b.fill(b.buf); err != nil {
		return nil, nil, err
	}
	if head, data = b.buf[:headBytes], b.buf[headBytes:]; le.Uint32(header[8:]) != checksum(header[:8], head, data) {
		return nil, nil, ErrDamaged
	}
	return head, data, nil
}

// Extents yields the extents, each valid until the next. An error ends it.
func (b *Reader) Extents() iter.Seq2[Extent, error] {
	return func(yield func(Extent, error) bool) {
		for {
			head, data, err := b.chunk()
			if err == nil && len(head) == 0 {
				return
			}
			e, c := Extent{Data: data}, format.Coder{Bytes: head, Decoding: true}
			if e.code(&c); err == nil && (!c.Done() || !validName(e.File)) {
				err = ErrDamaged
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// Check reads the extents through.
func (b *Reader) Check() error {
	for _, err := range b.Extents() {
		if err != nil {
			return err
		}
	}
	return nil
}
