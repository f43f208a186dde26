package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"

	"example.com/reclog/compress"
)

var rleCells = []cell{{1, 128, 0}, {1, kib, 0}, {1, 4 * kib, 0}, {1, 64 * kib, 0}}

var rleEncodeSuite = suite{
	name:       "rle-encode",
	title:      "compressing blank-padded records in memory",
	cells:      rleCells,
	takes:      lone,
	contenders: []contender{rleCodec.contender(codec.encoding), s2Codec.contender(codec.encoding)},
	judge:      eachAgainstPeer(func(v verdict) verdict { return v.atLeast(2) }),
	examine:    examineSizes,
}

var rleDecodeSuite = suite{
	name:       "rle-decode",
	title:      "expanding blank-padded records in memory",
	cells:      rleCells,
	takes:      lone,
	contenders: []contender{rleCodec.contender(codec.decoding), s2Codec.contender(codec.decoding)},
	judge:      eachAgainstPeer(func(v verdict) verdict { return v.atLeast(1) }),
}

// A codec turns one record into another, in a buffer that is large enough.
type codec struct {
	name           string
	encode, decode transform
}

type transform func(buf, in []byte) ([]byte, error)

var rleCodec = codec{
	name: reclogName,
	encode: func(buf, in []byte) ([]byte, error) {
		out, kind := compress.Encode(buf[:0], in, compress.RLE)
		if kind == compress.Raw {
			return nil, errors.New("a record did not shrink: choose a cell with longer records")
		}
		return out, nil
	},
	decode: func(buf, in []byte) ([]byte, error) { return compress.Decode(buf[:0], in, compress.CodecRLE, len(buf)) },
}

var s2Codec = codec{
	name:   "s2",
	encode: func(buf, in []byte) ([]byte, error) { return s2.Encode(buf, in), nil },
	decode: s2.Decode,
}

// A corpus is too many records for a branch predictor to learn, as they are and encoded.
type corpus struct {
	plain, encoded [][]byte
	buf            []byte
	ratio          float64 // of plain bytes to encoded
}

func (k codec) encoding(c corpus) (transform, [][]byte) { return k.encode, c.plain }
func (k codec) decoding(c corpus) (transform, [][]byte) { return k.decode, c.encoded }

// corpus also checks that every record comes back.
func (k codec) corpus(s site, size int) (corpus, error) {
	all, encodedBytes := paddedRecords(s.dataSetBytes/16, size), 0
	c := corpus{plain: slices.Collect(slices.Chunk(all, size)), buf: make([]byte, s2.MaxEncodedLen(size))}
	for _, record := range c.plain {
		out, err := k.encode(c.buf, record)
		if err != nil {
			return c, err
		}
		out = bytes.Clone(out)
		if back, err := k.decode(c.buf, out); err != nil || !bytes.Equal(back, record) {
			return c, errors.Join(errors.New("a record did not come back as it was"), err)
		}
		c.encoded, encodedBytes = append(c.encoded, out), encodedBytes+len(out)
	}
	c.ratio = float64(len(all)) / float64(encodedBytes)
	return c, nil
}

func (k codec) contender(work func(codec, corpus) (transform, [][]byte)) contender {
	return contender{name: k.name, life: oneCell, open: func(_ context.Context, s site, c cell) (engine, error) {
		records, err := k.corpus(s, c.Bytes)
		if err != nil {
			return nil, err
		}
		f, inputs := work(k, records)
		passes := max(1, s.bulkRecords(c)/len(inputs))
		return newEngine(io.NopCloser(nil), func(context.Context, cell) (sample, error) {
			return measureBulk(passes*len(inputs), func() error {
				for range passes {
					for _, in := range inputs {
						if _, err := f(records.buf, in); err != nil {
							return err
						}
					}
				}
				return nil
			})
		}), nil
	}}
}

func examineSizes(_ context.Context, s site) (verdicts []verdict, _ error) {
	for _, c := range rleCells {
		for _, k := range []codec{rleCodec, s2Codec} {
			records, err := k.corpus(s, c.Bytes)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", k.name, err)
			}
			verdicts = append(verdicts, figure(fmt.Sprintf("%s size ratio of %s", c, k.name), records.ratio, "to 1"))
		}
	}
	return verdicts, nil
}
