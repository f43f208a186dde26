package compress

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/s2"
)

// paddedRecords returns records that share a layout of fields 10 to 200 bytes wide, each up to half full of text.
func paddedRecords(count, size int) [][]byte {
	text := rand.New(rand.NewPCG(3, 4))
	records := make([][]byte, count)
	for i := range records {
		record, layout := blanks(size), rand.New(rand.NewPCG(5, 6))
		for rest := record; len(rest) > 0; {
			width := min(10+layout.IntN(1+layout.IntN(191)), len(rest))
			for j := range text.IntN(width/2 + 1) {
				rest[j] = 'A' + byte(text.IntN(26))
			}
			rest = rest[width:]
		}
		records[i] = record
	}
	return records
}

func randomBytes(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}

func BenchmarkPadded(b *testing.B) {
	for _, size := range []int{128, 1 << 10, 4 << 10, 64 << 10} {
		// There are too many records for the branch predictor to learn.
		records, buf := paddedRecords(4<<20/size, size), make([]byte, 2*size)
		var ours, theirs [][]byte
		for _, record := range records {
			ours, theirs = append(ours, appendRLE(nil, record, haveAVX2)), append(theirs, s2.Encode(nil, record))
		}
		run := func(name string, inputs [][]byte, f func([]byte) []byte) {
			b.Run(fmt.Sprintf("%d/%s", size, name), func(b *testing.B) {
				b.SetBytes(int64(size))
				total := 0
				for i := 0; b.Loop(); i++ {
					total += len(f(inputs[i&(len(inputs)-1)]))
				}
				b.ReportMetric(float64(total)/float64(b.N), "B-out")
			})
		}
		run("encode/rle", records, func(in []byte) []byte { out, _ := Encode(buf[:0], in, RLE); return out })
		run("encode/portable", records, func(in []byte) []byte { return appendRLE(buf[:0], in, false) })
		run("encode/s2", records, func(in []byte) []byte { return s2.Encode(buf, in) })
		run("decode/rle", ours, func(in []byte) []byte { return must(Decode(buf[:0], in, CodecRLE, size)) })
		run("decode/s2", theirs, func(in []byte) []byte { return must(s2.Decode(buf, in)) })
	}
}

func BenchmarkGivingUp(b *testing.B) {
	const size, count = 4 << 10, 64
	noise := randomBytes(size * count)
	b.SetBytes(size)
	for i := 0; b.Loop(); i++ {
		Encode(nil, noise[i%count*size:][:size], RLE)
	}
}
