package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/klauspost/compress/zstd"
)

var (
	offloadTextSuite = offloadSuite("text", true, func(v verdict) verdict { return v.atLeast(0.8) })
	// The bare codec only copies random bytes, so here the ratio is that of the disk to memory.
	offloadRandomSuite = offloadSuite("random", false, func(v verdict) verdict { return v })
)

func offloadSuite(kind string, text bool, judge func(verdict) verdict) suite {
	return suite{
		name:       "offload-" + kind,
		title:      "archiving a data set, against compressing its payload in memory",
		cells:      []cell{{1, 128, 0}, {1, 4 * kib, 0}},
		takes:      lone,
		contenders: []contender{{name: reclogName, open: offloading(text)}, {name: "zstd", open: openBareCodec}},
		text:       text,
		judge:      eachAgainstPeer(judge),
	}
}

// offloadPayload returns records that nearly fill a data set. A full one would set offload off before the clock.
func (s site) offloadPayload(c cell) (payload []byte, records int) {
	records = max(1, s.dataSetBytes*15/16/(c.Bytes+recordHeaderBytes))
	return s.noise[:records*c.Bytes], records
}

func offloading(compressible bool) func(context.Context, site, cell) (engine, error) {
	return func(ctx context.Context, s site, _ cell) (engine, error) {
		r, err := s.openLappedRing(ctx, s.defaultOptions())
		if err != nil {
			return nil, err
		}
		return newEngine(r, func(ctx context.Context, c cell) (sample, error) {
			payload, _ := s.offloadPayload(c)
			got, err := r.archive(ctx, payload, c.Bytes)
			if err == nil && compressible {
				err = r.checkCompressed()
			}
			return got, errors.Join(err, r.trim(ctx))
		}), r.closeOn(r.Offload(ctx))
	}
}

// archive makes one archive of the payload, and times its offload. A log that has been growing quickly does not
// compress, so this starts from one just opened, which has not grown at all.
func (r *ring) archive(ctx context.Context, payload []byte, size int) (sample, error) {
	if err := errors.Join(r.Close(), r.reopen()); err != nil {
		return sample{}, err
	}
	for data := range slices.Chunk(payload, size) {
		if _, err := r.Append(ctx, data); err != nil {
			return sample{}, err
		}
	}
	if err := r.Checkpoint(ctx); err != nil {
		return sample{}, err
	}
	got, err := measureBulk(len(payload)/size, func() error { return r.Offload(ctx) })
	if err == nil && r.Stats().Archives != 1 {
		err = errors.New("the records did not make exactly one archive")
	}
	return got, err
}

// checkCompressed fails unless the archives made since the log was opened are at most half as large as their blocks.
func (r *ring) checkCompressed() error {
	stats := r.Stats()
	if blocks := stats.BlocksOffloaded * blockBytes; stats.ArchiveBytes > blocks/2 {
		return fmt.Errorf("%d bytes of log made %d of archive: its frames were stored, and not compressed", blocks, stats.ArchiveBytes)
	}
	return nil
}

// openBareCodec compresses on one core, at the level and in the frames that archives have.
func openBareCodec(_ context.Context, s site, _ cell) (engine, error) {
	const frameBytes = 256 * kib
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	buf := encoder.EncodeAll(s.noise[:frameBytes], make([]byte, 0, 2*frameBytes))
	return newEngine(encoder, func(_ context.Context, c cell) (sample, error) {
		payload, records := s.offloadPayload(c)
		return measureBulk(records, func() error {
			for frame := range slices.Chunk(payload, frameBytes) {
				buf = encoder.EncodeAll(frame, buf[:0])
			}
			return nil
		})
	}), nil
}
