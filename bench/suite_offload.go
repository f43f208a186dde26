package main

import (
	"context"
	"errors"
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
		contenders: []contender{{name: reclogName, open: openOffload}, {name: "zstd", open: openBareCodec}},
		text:       text,
		judge:      eachAgainstPeer(judge),
	}
}

// offloadPayload returns records that nearly fill a data set. A full one would set offload off before the clock.
func (s site) offloadPayload(c cell) (payload []byte, records int) {
	records = max(1, s.dataSetBytes*15/16/(c.Bytes+recordHeaderBytes))
	return s.noise[:records*c.Bytes], records
}

func openOffload(ctx context.Context, s site, _ cell) (engine, error) {
	r, err := s.openLappedRing(ctx, s.defaultOptions())
	if err != nil {
		return nil, err
	}
	return newEngine(r, r.offload), r.closeOn(r.Offload(ctx))
}

func (r *ring) offload(ctx context.Context, c cell) (sample, error) {
	payload, records := r.site.offloadPayload(c)
	before := r.Stats().Archives
	for data := range slices.Chunk(payload, c.Bytes) {
		if _, err := r.Append(ctx, data); err != nil {
			return sample{}, err
		}
	}
	if err := r.Checkpoint(ctx); err != nil {
		return sample{}, err
	}
	got, err := measureBulk(records, func() error { return r.Offload(ctx) })
	if err == nil && r.Stats().Archives != before+1 {
		err = errors.New("the records did not make exactly one archive")
	}
	return got, errors.Join(err, r.trim(ctx))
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
