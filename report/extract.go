package report

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"example.com/reclog/logmgr"
	"example.com/reclog/store"
)

// The files of an extract, named as CSQ1LOGP names its data sets.
const (
	committedFile = iota
	backedOutFile
	bothFile
	openFile
	objectsFile
)

var (
	extractNames = [...]string{"CSQCMT", "CSQBACK", "CSQBOTH", "CSQINFLT", "CSQOBJS"}
	filesFor     = [outcomeCount][]int{{committedFile, bothFile}, {backedOutFile, bothFile}, {openFile}, {openFile}}
)

// An extract sorts messages into files by their units' outcomes. Until that is known they wait in a spool file, since
// a unit may be larger than memory.
type extract struct {
	files   []*extractFile
	spool   *os.File
	spooled int64 // bytes
	waiting int   // messages
	line    []byte
	objects printer
}

type extractFile struct {
	Name  string `json:"file"`
	Lines int64  `json:"lines"`
	file  *os.File
	w     *bufio.Writer
}

// pending holds a unit's messages in the spool.
type pending struct {
	all  []spooled
	live []int // those of all that have not been undone
}

type spooled struct {
	at           int64
	bytes, depth int
	undone       bool
}

func newExtract(dir string) (*extract, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	spool, err := os.CreateTemp(dir, "spool")
	if err != nil {
		return nil, err
	}
	x := &extract{spool: spool, objects: printer{format: JSON}}
	for _, name := range extractNames {
		path := filepath.Join(dir, name+".jsonl")
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			err = fmt.Errorf("%s is there already; move it, or extract to another directory", path)
		}
		if err != nil {
			return nil, x.close(err)
		}
		x.files = append(x.files, &extractFile{Name: path, file: file, w: bufio.NewWriterSize(file, flushBytes)})
	}
	return x, nil
}

// note takes account of one of a unit's records.
func (x *extract) note(u *unit, e *entry, selected bool) error {
	m := &u.messages
	if e.Type == logmgr.TypeCompensation {
		// After a rollback to a savepoint the unit may still commit, without these.
		for n, depth := len(m.live)-1, e.UndoDepth(); n >= 0 && m.all[m.live[n]].depth > depth; n-- {
			m.all[m.live[n]].undone, m.live = true, m.live[:n]
		}
		return nil
	} else if !selected || !e.ofStore {
		return nil
	}
	switch e.change.Action {
	case store.ActionDefine, store.ActionClear, store.ActionDrop, store.ActionBufferPool, store.ActionPageSet:
		return x.noteObject(e)
	case store.ActionEnqueue, store.ActionDequeue:
		return x.noteMessage(m, e)
	default:
		return nil
	}
}

// noteObject need not wait for the outcome: a change to an object is never undone.
func (x *extract) noteObject(e *entry) error {
	b, _ := e.RBA.AppendText(append(x.line[:0], `{"rba":"`...))
	b = append(x.objects.clock.appendTime(append(b, `","time":"`...), e.LRSN), '"')
	if e.log.name != "" {
		b = append(x.objects.appendName(b, "log"), JSON.quote(e.log.name)...)
	}
	x.line = append(x.objects.appendChange(b, e), '}')
	return x.write(objectsFile, x.line, []byte("\n"))
}

func (x *extract) noteMessage(m *pending, e *entry) error {
	c, err := store.ParseChange(e.op)
	if err == nil {
		x.line, err = AppendJSON(x.line[:0], newMessage(e, &c))
	}
	if err != nil {
		return err
	}
	m.live = append(m.live, len(m.all))
	m.all = append(m.all, spooled{at: x.spooled, bytes: len(x.line), depth: e.UndoDepth()})
	_, err = x.spool.WriteAt(x.line, x.spooled)
	x.spooled, x.waiting = x.spooled+int64(len(x.line)), x.waiting+1
	return err
}

// settle moves a unit's messages from the spool to their files, with the outcome as their first field.
func (x *extract) settle(u *unit) error {
	for _, m := range u.messages.all {
		x.line = slices.Grow(x.line[:0], m.bytes)[:m.bytes]
		if _, err := x.spool.ReadAt(x.line, m.at); err != nil {
			return err
		}
		fate := u.outcome
		if m.undone {
			fate = backedOut
		}
		for _, file := range filesFor[fate] {
			if err := x.write(file, []byte(`{"outcome":"`+outcomeNames[fate]+`",`), x.line[1:]); err != nil {
				return err
			}
		}
	}
	x.waiting -= len(u.messages.all)
	if x.waiting == 0 {
		x.spooled = 0
	}
	return nil
}

func (x *extract) write(file int, head, tail []byte) error {
	f := x.files[file]
	f.Lines++
	_, _ = f.w.Write(head) // a failure sticks
	_, err := f.w.Write(tail)
	return err
}

// close syncs the files. After a failure it removes them, so that a part is not taken for the whole.
func (x *extract) close(err error) error {
	for _, f := range x.files {
		if err == nil {
			err = errors.Join(f.w.Flush(), f.file.Sync())
		}
		err = errors.Join(err, f.file.Close())
	}
	if err != nil {
		for _, f := range x.files {
			err = errors.Join(err, os.Remove(f.Name))
		}
	}
	return errors.Join(err, x.spool.Close(), os.Remove(x.spool.Name()))
}

func (x *extract) report(p *printer) error {
	if p.format == JSON {
		return object(p, "extract", x.files)
	}
	for _, f := range x.files {
		p.buf = fmt.Appendf(p.buf, "extracted %d to %s\n", f.Lines, Printable(f.Name))
	}
	return nil
}
