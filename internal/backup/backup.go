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
	Name       string   // of its object, so that it cannot pass as another
	Hold       rba.RBA  // restart needs the log from here
	At         rba.RBA  // the files hold no change from here on
	LRSN       rba.LRSN // of the last record before that
	Checkpoint bsds.Checkpoint
	Resources  []bsds.Resource
}

func (m *Manifest) code(c *format.Coder) {
	c.Text(&m.Name)
	format.Number(c, &m.Hold)
	format.Number(c, &m.At)
	format.Number(c, &m.LRSN)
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

// A backup is the magic and then chunks, each a header, a head and data. The first chunk's head is the version and its
// data the manifest, and the last chunk is empty.
const (
	magic            = "reclogBK"
	chunkHeaderBytes = 12 // the lengths of the head and the data, and a checksum of all three and of the one before
	headBytesMax     = 4 << 10
)

var le = binary.LittleEndian

// A chain is the checksum of the latest chunk. By it, none can be left out or moved.
type chain uint32

func (c *chain) add(lengths, head, data []byte) uint32 {
	*c = chain(format.Checksum(le.AppendUint32(le.AppendUint32(slices.Concat(lengths, head), format.Checksum(data)), uint32(*c))))
	return uint32(*c)
}

func (c *chain) write(w io.Writer, head, data []byte) error {
	b := le.AppendUint32(le.AppendUint32(make([]byte, 0, chunkHeaderBytes+len(head)), uint32(len(head))), uint32(len(data)))
	_, err := w.Write(append(le.AppendUint32(b, c.add(b, head, data)), head...))
	if err == nil && len(data) > 0 {
		_, err = w.Write(data)
	}
	return err
}

// Write writes a backup of these images.
func Write(w io.Writer, m *Manifest, images ...iter.Seq2[Extent, error]) error {
	var c format.Coder
	var chunks chain
	m.code(&c)
	if _, err := io.WriteString(w, magic); err != nil {
		return err
	} else if err := chunks.write(w, []byte{format.Version}, c.Bytes); err != nil {
		return err
	}
	for _, image := range images {
		for e, err := range image {
			if err != nil {
				return err
			} else if !e.valid() {
				return fmt.Errorf("logmgr: a resource's image has a bad extent, of %d bytes at %d in %q", len(e.Data), e.Offset, e.File)
			}
			c.Bytes = c.Bytes[:0]
			e.code(&c)
			if err := chunks.write(w, c.Bytes, e.Data); err != nil {
				return err
			}
		}
	}
	return chunks.write(w, nil, nil)
}

func (e *Extent) code(c *format.Coder) {
	c.Text(&e.File)
	format.Number(c, &e.Offset)
}

// valid keeps a backup from writing anywhere but beside the log, or over the log itself.
func (e *Extent) valid() bool {
	const nameBytesMax = 255 - len(stagedSuffix)
	return e.Offset >= 0 && len(e.Data) <= ExtentBytesMax && len(e.File) <= nameBytesMax &&
		filepath.IsLocal(e.File) && e.File == filepath.Base(e.File) && e.File != "." && !bsds.IsLogFile(e.File)
}

// ErrDamaged means that a backup is not what was written.
var ErrDamaged = errors.New("the backup is damaged or cut short")

// A Reader reads a backup.
type Reader struct {
	Manifest
	Source io.Reader
	buf    []byte
	chunks chain
}

// NewReader reads a backup's manifest.
func NewReader(r io.Reader) (*Reader, error) {
	b := &Reader{Source: r}
	var start [len(magic)]byte
	if err := b.fill(start[:]); err != nil {
		return nil, err
	}
	version, manifest, err := b.chunk()
	switch {
	case err != nil:
		return nil, err
	case string(start[:]) != magic || len(version) != 1:
		return nil, ErrDamaged
	}
	if err := format.CheckVersion("backup", version[0]); err != nil {
		return nil, err
	}
	c := format.Coder{Bytes: manifest, Decoding: true}
	if b.code(&c); !c.Done() {
		return nil, ErrDamaged
	}
	return b, nil
}

func (b *Reader) fill(p []byte) error {
	_, err := io.ReadFull(b.Source, p)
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
	if head, data = b.buf[:headBytes], b.buf[headBytes:]; le.Uint32(header[8:]) != b.chunks.add(header[:8], head, data) {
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
			if e.code(&c); err == nil && (!c.Done() || !e.valid()) {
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
