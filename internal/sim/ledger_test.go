package sim

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"maps"
	"slices"
	"sync"

	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

const (
	ledgerDir     = "/ledgers"
	snapshotBytes = 64 << 10
)

var (
	ledgerNames = [...]string{"left", "right"}
	errSave     = errors.New("the ledger could not be saved")
)

// An account is all that one unit has done to one ledger.
type account struct {
	Digest uint32 // of a stack of values: it shows any that is missed, repeated or out of order
	Marks  uint32 // counts the changes that have no undo
}

// The operations on an account.
const (
	push byte = iota
	pop
	mark
)

func (a account) after(verb byte, value uint32) account {
	const factor, inverse = 3, 0xaaaaaaab
	switch verb {
	case push:
		a.Digest = a.Digest*factor + value
	case pop:
		a.Digest = (a.Digest - value) * inverse
	case mark:
		a.Marks++
	}
	return a
}

func ledgerOp(verb byte, unit, value uint32, padding []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32([]byte{verb}, unit), value), padding...)
}

// A ledger is a resource. Its file has two places for a snapshot, used in turn and allocated beforehand, so that it
// can be saved on a full disk.
type ledger struct {
	life  *life
	path  string
	saved rba.LRSN
	spare int64 // the place that does not hold the last snapshot

	mu       sync.Mutex
	accounts map[uint32]account
}

type snapshotHead struct {
	AsOf     rba.LRSN
	Accounts uint32
}

type snapshotRow struct {
	Unit uint32
	account
}

func withFile(fsys vfs.FS, path string, use func(vfs.File) error) error {
	f, err := fsys.Open(path, vfs.Write|vfs.Create)
	if err != nil {
		return err
	}
	return errors.Join(use(f), f.Close())
}

func createLedgers(fsys vfs.FS) error {
	err := vfs.MkdirAll(fsys, ledgerDir)
	for _, name := range ledgerNames {
		err = cmp.Or(err, withFile(fsys, ledgerDir+"/"+name, func(f vfs.File) error {
			return cmp.Or(f.Allocate(2*snapshotBytes), f.Sync())
		}))
	}
	return cmp.Or(err, fsys.SyncDir(ledgerDir))
}

func (l *life) loadLedger(name string) (*ledger, error) {
	g := &ledger{life: l, path: ledgerDir + "/" + name, accounts: map[uint32]account{}}
	return g, withFile(l.fs, g.path, func(f vfs.File) error {
		// A kill may have left the last snapshot unsynced.
		return cmp.Or(f.Sync(), g.load(f, 0), g.load(f, snapshotBytes))
	})
}

// load takes the snapshot at a place, if it is whole and the latest so far.
func (g *ledger) load(f vfs.File, place int64) error {
	var frame [8]byte
	if _, err := f.ReadAt(frame[:], place); err != nil {
		return err
	}
	size := binary.LittleEndian.Uint32(frame[:])
	if size == 0 || size > snapshotBytes-8 {
		return nil
	}
	body := make([]byte, size)
	if _, err := f.ReadAt(body, place+8); err != nil || crc32.ChecksumIEEE(body) != binary.LittleEndian.Uint32(frame[4:]) {
		return err
	}
	var head snapshotHead
	n, err := binary.Decode(body, binary.LittleEndian, &head)
	if err != nil || head.AsOf < g.saved {
		return err
	}
	rows := make([]snapshotRow, head.Accounts)
	_, err = binary.Decode(body[n:], binary.LittleEndian, rows)
	g.saved, g.spare, g.accounts = head.AsOf, snapshotBytes-place, map[uint32]account{}
	for _, row := range rows {
		g.accounts[row.Unit] = row.account
	}
	return err
}

func (g *ledger) Load(vfs.FS) (rba.LRSN, error) { return g.saved, nil }

func (g *ledger) Apply(op []byte) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	unit := binary.LittleEndian.Uint32(op[1:])
	g.accounts[unit] = g.accounts[unit].after(op[0], binary.LittleEndian.Uint32(op[5:]))
	return nil
}

func (g *ledger) account(unit uint32) account {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.accounts[unit]
}

func (g *ledger) Snapshot(asOf rba.LRSN) func() error {
	var rows []snapshotRow
	for _, unit := range slices.Sorted(maps.Keys(g.accounts)) {
		rows = append(rows, snapshotRow{unit, g.accounts[unit]})
	}
	save := func() error { return g.save(snapshotHead{asOf, uint32(len(rows))}, rows) }
	if g.life.trouble.savesEarly {
		err := save()
		return func() error { return err }
	}
	return save
}

func (g *ledger) save(head snapshotHead, rows []snapshotRow) error {
	if g.life.saboteur.failsSave() {
		return errSave
	}
	b, _ := binary.Append(make([]byte, 8), binary.LittleEndian, head)
	b, _ = binary.Append(b, binary.LittleEndian, rows)
	binary.LittleEndian.PutUint32(b, uint32(len(b)-8))
	binary.LittleEndian.PutUint32(b[4:], crc32.ChecksumIEEE(b[8:]))
	err := withFile(g.life.fs, g.path, func(f vfs.File) error {
		_, err := f.WriteAt(b, g.spare)
		return cmp.Or(err, f.Sync())
	})
	if err == nil {
		g.spare = snapshotBytes - g.spare
	}
	return err
}
