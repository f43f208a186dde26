package bsds

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/vfs"
)

// A Directory is what was found in one copy's place.
type Directory struct {
	Path  string
	Names []string
	State *State // the newest valid one, or nil
	Copy  Copy   // which copy State says this is
	Err   error  // set if the directory, or a slot in it, exists and could not be read

	slots [2]struct {
		sequence uint64
		err      error
		file     vfs.File // open once the directory has been made ready, so that no update needs a new descriptor
	}
}

// ReadDirectory looks at a directory, and changes nothing.
func ReadDirectory(fsys vfs.FS, path string) *Directory {
	d := &Directory{Path: path}
	names, err := fsys.ReadDir(path)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			d.Err = err
		}
		return d
	}
	d.Names = names
	// A reader that takes no lock can catch the writer in each slot in turn.
	for tries := 0; d.State == nil && tries < 4; tries++ {
		d.readSlots(fsys)
	}
	return d
}

func (d *Directory) readSlots(fsys vfs.FS) {
	d.Err = nil
	for i, name := range slotNames {
		s, c, err := readSlot(fsys, filepath.Join(d.Path, name))
		switch d.slots[i].err = err; {
		case errors.Is(err, errSlotInvalid), errors.Is(err, fs.ErrNotExist):
		case err != nil:
			d.Err = err
		default:
			if d.slots[i].sequence = s.Sequence; d.State == nil || s.Sequence > d.State.Sequence {
				d.State, d.Copy = s, c
			}
		}
	}
}

func readSlot(fsys vfs.FS, path string) (*State, Copy, error) {
	f, err := fsys.Open(path, vfs.Direct)
	if err != nil {
		return nil, NoCopy, err
	}
	defer f.Close()
	return readSlotFrom(f)
}

func readSlotFrom(f vfs.File) (*State, Copy, error) {
	b := vfs.Buffer(format.BlockBytes)
	n, err := f.ReadAt(b, 0)
	if length := slotLength(b); err == nil && length > len(b) {
		b = vfs.Buffer(wholeBlocks(length))
		n, err = f.ReadAt(b, 0)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, NoCopy, err
	}
	return decodeSlot(b[:n])
}

func wholeBlocks(n int) int {
	return (n + format.BlockBytes - 1) / format.BlockBytes * format.BlockBytes
}

// HasLog reports whether the directory holds a copy of a log whose creation finished.
func (d *Directory) HasLog() bool { return d.State != nil && d.State.Phase != Creating }

// Holds reports whether the directory is copy c of the log that s describes.
func (d *Directory) Holds(s *State, c Copy) bool {
	return d.State != nil && d.State.SameLog(s) && d.Copy == c
}

// HoldsElsewhere reports whether path, which once held the log that is now in dir, holds it still. If it does,
// dir is a copy; if not, the log was moved.
func HoldsElsewhere(fsys vfs.FS, path, dir string, s *State) bool {
	if resolved, _ := fsys.Resolve(path); path == dir || resolved == dir { // a link may be left in the old place
		return false
	}
	original := ReadDirectory(fsys, path)
	return original.Err != nil || original.Holds(s, Primary)
}

// Has reports whether the directory held a file of this name.
func (d *Directory) Has(name string) bool {
	_, ok := slices.BinarySearch(d.Names, name)
	return ok
}

// HasDataSets reports whether any file in the directory is named like a data set.
func (d *Directory) HasDataSets() bool { return slices.ContainsFunc(d.Names, isDataSetName) }

// CheckVacant returns an error if the directory holds anything but a log's kind of files, clutter, and the names allowed.
func (d *Directory) CheckVacant(allowed ...string) error {
	for _, name := range d.Names {
		if !IsLogFile(name) && !IsClutter(name) && !slices.Contains(allowed, name) {
			return fmt.Errorf("%w: %s holds other files, such as %q; name an empty or new directory", fault.ErrNoLog, d.Path, name)
		}
	}
	return d.Err
}

// Why says what the directory holds, to explain why it is not the copy that was wanted.
func (d *Directory) Why() string {
	switch {
	case d.Err != nil:
		return "cannot be read: " + d.Err.Error()
	case d.State != nil && d.Copy == Mirror:
		return "is the mirror of the log in " + d.State.Owner
	case d.State != nil:
		return "holds another log"
	case d.HasDataSets():
		return "has no valid bootstrap data set"
	}
	return "is missing or holds no log"
}

// SlotDamage returns the slots that are not valid.
func (d *Directory) SlotDamage() []*fault.DamageError {
	var found []*fault.DamageError
	for i, slot := range d.slots {
		if slot.err != nil {
			found = append(found, &fault.DamageError{File: filepath.Join(d.Path, slotNames[i]), Cause: slot.err.Error(), Lost: d.State == nil})
		}
	}
	return found
}

// Clear removes a log's files. The slots go last, so that a crash never leaves data sets that nothing explains.
func (d *Directory) Clear(fsys vfs.FS) error {
	for _, ours := range []func(string) bool{isDataSetName, isSlotName} {
		for _, name := range d.Names {
			if ours(name) {
				if err := fsys.Remove(filepath.Join(d.Path, name)); err != nil {
					return err
				}
			}
		}
		if err := fsys.SyncDir(d.Path); err != nil {
			return err
		}
	}
	*d = Directory{Path: d.Path}
	return nil
}

// Provide makes sure, durably, that each of these files in dir exists and has size bytes reserved. It syncs
// none until it has made all, so that one commit of the file system's journal serves them.
func Provide(fsys vfs.FS, dir string, size int64, names ...string) error {
	for _, step := range []func(vfs.File) error{func(f vfs.File) error { return f.Allocate(size) }, vfs.File.Sync} {
		for _, name := range names {
			f, err := fsys.Open(filepath.Join(dir, name), vfs.Write|vfs.Create)
			if err != nil {
				return err
			}
			if err := cmp.Or(step(f), f.Close()); err != nil {
				return err
			}
		}
	}
	return fsys.SyncDir(dir)
}

// ready comes before each write. The first time it makes the slots exist, and what a killed process left in them
// durable. After that it checks that they are still in place, and sees whether the second missed its last write.
func (d *Directory) ready(fsys vfs.FS) error {
	if second := &d.slots[1]; second.file != nil {
		second.sequence = 0
		if now, _, err := readSlotFrom(second.file); err == nil {
			second.sequence = now.Sequence
		}
		return cmp.Or(d.slots[0].file.CheckInPlace(), second.file.CheckInPlace())
	}
	err := Provide(fsys, d.Path, slotBytes, slotNames[:]...)
	for i := 0; i < len(d.slots) && err == nil; i++ {
		d.slots[i].file, err = fsys.Open(filepath.Join(d.Path, slotNames[i]), vfs.Write|vfs.Direct|vfs.Durable)
	}
	return err
}

// write puts s in both slots. The worse slot goes first, so that a crash never tears the only good one.
func (d *Directory) write(s *State, c Copy) error {
	encoded := encodeSlot(s, c)
	b := vfs.Buffer(wholeBlocks(len(encoded)))
	copy(b, encoded)
	first := 0
	if d.slots[1].sequence < d.slots[0].sequence {
		first = 1
	}
	for _, i := range [2]int{first, 1 - first} {
		d.slots[i].sequence = 0
		if _, err := d.slots[i].file.WriteAt(b, 0); err != nil {
			return err
		}
		d.slots[i].sequence = s.Sequence
	}
	d.State, d.Copy = s, c
	return nil
}

func (d *Directory) close() {
	for i := range d.slots {
		if d.slots[i].file != nil {
			_ = d.slots[i].file.Close()
			d.slots[i].file = nil
		}
	}
}
