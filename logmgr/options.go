package logmgr

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"

	"example.com/reclog/archive"
	"example.com/reclog/compress"
	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/event"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/restart"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// RecordBytesMax is the size of the largest record.
const RecordBytesMax = format.RecordBytesMax

// Options configure [Open]. A zero field means: as stored in the log, else the default.
type Options struct {
	// MirrorDir turns dual logging on: a second copy of the log is kept there, best on another disk. Given
	// for a log that has none, it is filled before Open returns.
	MirrorDir string

	// DataSets is the number of files in the ring: 2 to 310, 6 by default. A ring can grow, but not shrink.
	DataSets int
	// DataSetSize is the size of each: a multiple of 4 KiB from 64 KiB to 4 GiB, 64 MiB by default. It is
	// fixed at creation.
	DataSetSize int64
	// RBABytes is the width of an RBA: 6 or 8, 8 by default.
	RBABytes int
	// StartRBA is where a new log starts, rounded up to a block. It means nothing to a log that exists.
	StartRBA rba.RBA

	// Compression is applied to the data of each record that it would shrink: [compress.None] by default.
	Compression compress.Mode
	// Archive says where full data sets are offloaded to, and for how long they are kept.
	Archive archive.Options

	// Resources are what the log protects, by name. A log that was closed with no unit in doubt opens without them;
	// otherwise Open returns [ErrNeedsResource].
	Resources map[string]Resource
	// Group, if not nil, lets the log's units change the state that it shares with other logs. It needs archiving.
	Group *Group
	// LogLoad is the number of records after which a checkpoint is taken: 200 to 16,000,000, 500,000 by default.
	LogLoad int
	// Backup says how many backups of the resources are kept, and how often one is taken.
	Backup BackupOptions
	// Progress, if not nil, is called now and then as restart recovers the resources.
	Progress func(Progress)

	// FailWhenFull makes an append that finds the ring full return [ErrFull] instead of waiting for a release, or
	// for an offload that is failing. It still waits for one that is working.
	FailWhenFull bool
	// MustExist makes Open return [ErrNoLog] instead of creating a log.
	MustExist bool
	// MustCreate makes Open return [ErrExists] instead of opening a log that exists.
	MustCreate bool

	// Logger gets the log's numbered messages; nil discards them. Its handler must not call the log.
	Logger *slog.Logger
	// FS is the file system; nil means the operating system's.
	FS vfs.FS

	restoring bool // the log is opened only to finish a restore, which no backup should slow
}

const (
	defaultDataSets    = 6
	defaultDataSetSize = 64 << 20
)

func badOption[T int | int64 | rba.RBA | bool | string | time.Duration](name string, value T, want string) error {
	return fmt.Errorf("logmgr: option %s is %v; want %s", name, value, want)
}

func badCompression(mode compress.Mode) error {
	return badOption("Compression", int(mode), "compress.None, RLE, Any or Zstd")
}

func badStartRBA(at rba.RBA, width rba.Width) error {
	return badOption("StartRBA", at, "less than "+width.Stop().String())
}

func (o *Options) shape() (*restart.Shape, error) {
	sh := &restart.Shape{
		DataSets:     cmp.Or(o.DataSets, defaultDataSets),
		DataSetBytes: cmp.Or(o.DataSetSize, defaultDataSetSize),
		Width:        rba.Width(cmp.Or(o.RBABytes, int(rba.Width8))),
		Start:        format.Ceil(o.StartRBA),
	}
	switch {
	case sh.DataSets < bsds.DataSetsMin || sh.DataSets > bsds.DataSetsMax:
		return nil, badOption("DataSets", o.DataSets, "2 to 310")
	case sh.DataSetBytes < bsds.DataSetBytesMin || sh.DataSetBytes > bsds.DataSetBytesMax || sh.DataSetBytes%format.BlockBytes != 0:
		return nil, badOption("DataSetSize", o.DataSetSize, "a multiple of 4 KiB from 64 KiB to 4 GiB")
	case o.RBABytes != 0 && o.RBABytes != 6 && o.RBABytes != 8:
		return nil, badOption("RBABytes", o.RBABytes, "6 or 8")
	case o.StartRBA >= sh.Width.Stop():
		return nil, badStartRBA(o.StartRBA, sh.Width)
	case o.MustExist && o.MustCreate:
		return nil, badOption("MustCreate", true, "false, since MustExist is set")
	case o.Compression != 0 && !o.Compression.Valid():
		return nil, badCompression(o.Compression)
	}
	return sh, cmp.Or(checkLogLoad(cmp.Or(o.LogLoad, defaultLogLoad)), checkResources(o.Resources), o.Backup.Check(), checkArchiving(o.Archive))
}

// configure checks the options against a log's state, and stores those that can change.
func (o *Options) configure(s *bsds.State, storedPath func(string) (string, error)) error {
	has := func(value int64) string { return fmt.Sprintf("0 or %d, which the log has", value) }
	switch {
	case o.MustCreate && s.Phase != bsds.Creating:
		return fmt.Errorf("%w in %s", fault.ErrExists, s.Owner)
	case o.DataSets != 0 && o.DataSets < len(s.DataSets):
		return badOption("DataSets", o.DataSets, has(int64(len(s.DataSets)))+", or more")
	case o.DataSetSize != 0 && o.DataSetSize != s.DataSetBytes:
		return badOption("DataSetSize", o.DataSetSize, has(s.DataSetBytes))
	case o.RBABytes != 0 && o.RBABytes != int(s.Width):
		return badOption("RBABytes", o.RBABytes, has(int64(s.Width))+"; WidenRBA changes 6 to 8")
	}
	s.Compression = cmp.Or(o.Compression, s.Compression, compress.None)
	s.LogLoad = cmp.Or(o.LogLoad, s.LogLoad, defaultLogLoad)
	err := cmp.Or(register(s, o.resourceNames()), configureArchiving(s, o.Archive, storedPath))
	if err == nil && o.Group != nil && s.Archiving.Off {
		err = badOption("Archive.Off", true, "archiving on, for a member of a group")
	}
	o.configureBackups(s)
	return err
}

func (o *Options) config(dir string) (restart.Config, error) {
	shape, err := o.shape()
	if o.MustExist {
		shape = nil
	}
	return restart.Config{
		FS: fileSystem(o.FS), Events: event.Log{Logger: o.Logger}, Dir: dir, Mirror: o.MirrorDir, New: shape,
		Configure: o.configure, Archives: []string{o.Archive.To, o.Archive.Mirror}, OpenArchive: o.Archive.Open,
	}, err
}

func fileSystem(fsys vfs.FS) vfs.FS {
	if fsys == nil {
		return vfs.OS{}
	}
	return fsys
}
