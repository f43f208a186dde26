package store

import (
	"encoding/binary"
	"errors"

	"example.com/reclog/store/internal/pager"
)

// An op is one change to the store, as the log carries it. It names its object, so that it can be read alone.
type op struct {
	code    code
	kind    kind
	pageSet uint8 // of its object, for those who read the log
	stamp   uint64
	// ended lists, as varints, transactions that had marked entries and have ended, durably. It lets redo remove
	// their garbage when the store did, and so need no more room.
	ended []byte
	name  []byte
	key   []byte
	tag   tag
	value []byte

	structure []byte  // that has its object, in place of a page set
	object    *object // that it names, unless it was parsed
}

type code uint8

const (
	opPut  code = 1 + iota // set or enqueue value at key
	opMark                 // delete or dequeue key; value is the message's id

	opRestore // undoes a put: key had this tag and value
	opErase   // undoes a put: key was absent
	opUnmark  // undoes a mark: key had this tag

	// These are never undone.
	opMove    // a message falls due, is leased or is postponed: it gets this tag, and value as its key
	opDefine  // value is the object's settings, and tag at most its next sequence number
	opClear   // empties an object
	opDrop    // deletes an object
	opPool    // buffer pool key[0] has tag bytes
	opPageSet // page set key[0] uses pool tag
)

type kind uint8

const (
	tableKind kind = iota
	queueKind
)

func (k kind) String() string { return [...]string{"table", "queue"}[k] }

const inStructure = 0xFF

// appendHead appends all but the value, which follows.
func (o *op) appendHead(b []byte) []byte {
	if b = append(b, byte(o.code)<<1|byte(o.kind)); o.structure == nil {
		b = append(b, o.pageSet)
	} else {
		b = appendField(append(b, inStructure), o.structure)
	}
	b = appendField(appendField(appendField(binary.AppendUvarint(b, o.stamp), o.ended), o.name), o.key)
	return binary.AppendUvarint(b, uint64(o.tag))
}

func appendField[T string | []byte](b []byte, field T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(field))), field...)
}

func appendNumbers(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

var errMalformed = errors.New("store: a record is malformed")

// parse decodes an op, which refers to b.
func (o *op) parse(b []byte) error {
	if len(b) < 2 || b[1] >= pager.SetsMax && b[1] != inStructure {
		return errMalformed
	}
	f := fields{rest: b[2:]}
	if o.code, o.kind, o.pageSet, o.structure = code(b[0]>>1), kind(b[0]&1), b[1], nil; b[1] == inStructure {
		o.pageSet, o.structure = 0, f.bytes()
	}
	o.stamp, o.ended, o.name, o.key, o.tag = f.number(), f.bytes(), f.bytes(), f.bytes(), tag(f.number())
	if o.value = f.rest; f.bad || o.code < opPut || o.code > opPageSet {
		return errMalformed
	}
	return nil
}

// fields takes varints and counted strings from the front of some bytes.
type fields struct {
	rest []byte
	bad  bool
}

func (f *fields) number() uint64 {
	v, n := binary.Uvarint(f.rest)
	f.rest, f.bad = f.rest[max(n, 0):], f.bad || n <= 0
	return v
}

func (f *fields) bytes() (b []byte) {
	n, size := binary.Uvarint(f.rest)
	if size <= 0 || n > uint64(len(f.rest)-size) {
		f.bad = true
		return nil
	}
	end := size + int(n)
	b, f.rest = f.rest[size:end:end], f.rest[end:]
	return b
}

// A tag is what the tree keeps with each entry.
//
// Its stamp is the transaction that last changed the entry, which is locked while that one is open. So write locks
// take no memory, and survive a restart. A delete or dequeue only marks the entry; once its transaction has
// committed the entry is garbage, and is removed without logging.
type tag uint64

const (
	tagMarked    tag = 1 << 0
	attemptShift     = 1
	attemptsMax      = 1<<13 - 1
	stampShift       = 14
)

func newTag(stamp uint64, attempts int) tag {
	return tag(stamp<<stampShift) | tag(min(attempts, attemptsMax))<<attemptShift
}

func (t tag) stamp() uint64 { return uint64(t >> stampShift) }
func (t tag) attempts() int { return int(t >> attemptShift & attemptsMax) }
func (t tag) marked() bool  { return t&tagMarked != 0 }
