package format

import (
	"errors"
	"fmt"
	"hash/crc32"
	"strings"

	"example.com/reclog/rba"
)

// FrameBytes is how much of the log each zstd frame of an archive holds, and so what one read must expand.
const FrameBytes = 256 << 10

// IsURL reports whether an archive destination is named by a URL, even a mistyped one, and not by a path. A single
// letter before the colon is a Windows drive.
func IsURL(name string) bool {
	scheme, _, found := strings.Cut(name, ":")
	return found && len(scheme) > 1 && !strings.ContainsAny(scheme, `/\.`)
}

const archiveSuffix = ".archive"

// ArchiveName returns the name of the archive that holds this range of a log.
func ArchiveName(log LogID, r rba.Range) string {
	return ArchivePrefix(log) + r.String() + archiveSuffix
}

// ArchivePrefix returns what the names of a log's archives start with.
func ArchivePrefix(log LogID) string { return log.String() + "-" }

// ParseArchiveName is the inverse of ArchiveName.
func ParseArchiveName(name string) (log LogID, r rba.Range, ok bool) {
	_, err := fmt.Sscanf(name, "%16X-%16X-%16X", (*uint64)(&log), (*uint64)(&r.Start), (*uint64)(&r.End))
	return log, r, err == nil && name == ArchiveName(log, r) && !r.Empty() && (r.Start|r.End)%BlockBytes == 0
}

// BackupName returns the name of the backup of a log that holds no change from an RBA on.
func BackupName(log LogID, at rba.RBA) string { return ArchivePrefix(log) + at.String() + ".backup" }

// ParseBackupName is the inverse of BackupName.
func ParseBackupName(name string) (log LogID, at rba.RBA, ok bool) {
	_, err := fmt.Sscanf(name, "%16X-%16X", (*uint64)(&log), (*uint64)(&at))
	return log, at, err == nil && name == BackupName(log, at)
}

// An Index ends an archive, and describes it. It is a skippable frame to zstd.
type Index struct {
	Log    LogID
	Range  rba.Range
	LRSN   rba.LRSN // of the last record
	Digest uint32   // CRC-32C of the blocks' checksums, the same however they were compressed
	Frames []Frame
}

// A Frame locates compressed blocks in an archive.
type Frame struct {
	Offset   int64
	Bytes    int
	Checksum uint32 // CRC-32C of the frame as stored
}

const (
	skippableMagic = 0x184D2A5E
	indexMagic     = "reclogAR"
	frameBytesMax  = FrameBytes + FrameBytes/16
)

// FooterBytes is the size of the end of an index, which says what the archive holds.
const FooterBytes = 4*8 + 4 + 1 + 8 + 4

// IndexBytes returns the size of the index of an archive that holds r.
func IndexBytes(r rba.Range) int64 {
	return 8 + (r.Bytes()+FrameBytes-1)/FrameBytes*8 + int64(FooterBytes)
}

// FrameRange returns the RBAs that frame i holds.
func (x *Index) FrameRange(i int) rba.Range {
	start := x.Range.Start + rba.RBA(i)*FrameBytes
	return rba.Range{Start: start, End: min(start+FrameBytes, x.Range.End)}
}

// Add takes account of the next blocks.
func (x *Index) Add(blocks []byte) {
	for at := 0; at < len(blocks); at += BlockBytes {
		block := BlockAt(blocks, at)
		x.Digest, x.LRSN = crc32.Update(x.Digest, castagnoli, block[:4]), max(x.LRSN, block.Header().LRSN)
	}
}

// Append appends the encoded index to b.
func (x *Index) Append(b []byte) []byte {
	start := len(b)
	b = le.AppendUint32(le.AppendUint32(b, skippableMagic), uint32(IndexBytes(x.Range)-8))
	for _, f := range x.Frames {
		b = le.AppendUint32(le.AppendUint32(b, uint32(f.Bytes)), f.Checksum)
	}
	for _, n := range []uint64{uint64(x.Log), uint64(x.Range.Start), uint64(x.Range.End), uint64(x.LRSN)} {
		b = le.AppendUint64(b, n)
	}
	b = append(append(le.AppendUint32(b, x.Digest), Version), indexMagic...)
	return le.AppendUint32(b, Checksum(b[start:]))
}

// ErrIndex means that an archive does not end in a sound index.
var ErrIndex = errors.New("the archive is cut short or its index is damaged")

// ParseFooter returns what the last bytes of an archive say that it holds. Only ParseIndex checks that.
func ParseFooter(b []byte) (log LogID, r rba.Range, ok bool) {
	if len(b) != FooterBytes {
		return 0, r, false
	}
	r = rba.Range{Start: rba.RBA(le.Uint64(b[8:])), End: rba.RBA(le.Uint64(b[16:]))}
	return LogID(le.Uint64(b)), r, string(b[37:45]) == indexMagic && r.Bytes() > 0 && (r.Start|r.End)%BlockBytes == 0
}

// ParseIndex decodes an index that comes after this many bytes of frames.
func ParseIndex(b []byte, offset int64) (*Index, error) {
	if len(b) < 8+FooterBytes || le.Uint32(b[len(b)-4:]) != Checksum(b[:len(b)-4]) {
		return nil, ErrIndex
	}
	frames, footer := b[8:len(b)-FooterBytes], b[len(b)-FooterBytes:]
	x := &Index{LRSN: rba.LRSN(le.Uint64(footer[24:])), Digest: le.Uint32(footer[32:])}
	x.Log, x.Range, _ = ParseFooter(footer)
	if err := CheckVersion("archive", footer[36]); err != nil {
		return nil, err
	} else if x.Range.Bytes() <= 0 || IndexBytes(x.Range) != int64(len(b)) {
		return nil, ErrIndex
	}
	var at int64
	for ; len(frames) > 0; frames = frames[8:] {
		if le.Uint32(frames) > frameBytesMax {
			return nil, ErrIndex
		}
		f := Frame{Offset: at, Bytes: int(le.Uint32(frames)), Checksum: le.Uint32(frames[4:])}
		x.Frames, at = append(x.Frames, f), at+int64(f.Bytes)
	}
	if at != offset {
		return nil, ErrIndex
	}
	return x, nil
}

// AppendStoredFrame appends a zstd frame that holds sound or blank blocks as they are, less their padding. It
// costs one copy, for when there is no time to compress.
func AppendStoredFrame(b, blocks []byte) []byte {
	const raw, run, last = 0 << 1, 1 << 1, 1
	header := func(kind, size int) { b = append(b, byte(size<<3|kind), byte(size>>5), byte(size>>13)) }
	b = append(b, 0x28, 0xB5, 0x2F, 0xFD, 0, 0x40) // magic; no size or checksum; a window of 256 KiB
	for at := 0; at < len(blocks); at += BlockBytes {
		block := BlockAt(blocks, at)
		used := block.Header().Used
		header(raw, used)
		if b = append(b, block[:used]...); used < BlockBytes {
			header(run, BlockBytes-used)
			b = append(b, 0)
		}
	}
	header(raw|last, 0)
	return b
}
