package compress

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// checkRLE holds the two encoders to the same bytes, and those to the record.
func checkRLE(t *testing.T, src []byte) {
	t.Helper()
	src = slices.Clip(src)
	portable := appendRLE(nil, src, false)
	require.True(t, bytes.Equal(portable, appendRLE(nil, src, haveAVX2)), "the encoders differ on %q", src)
	if len(portable) == 0 {
		return
	}
	require.Less(t, len(portable), len(src))
	got, err := Decode(nil, portable, CodecRLE, len(src))
	require.NoError(t, err)
	require.True(t, bytes.Equal(src, got), "%q came back as %q", src, got)
}

// runless returns n bytes with no two neighbours alike.
func runless(n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = 'a' + byte(i%26)
	}
	return b
}

func blanks(n int) []byte { return bytes.Repeat([]byte{' '}, n) }

func TestRLEFindsARunAtEveryPosition(t *testing.T) {
	for _, run := range []int{3, 4, 5, 64, 254, 255, 256} {
		for before := range 400 {
			for _, after := range []int{0, 1, 3, 64, 200} {
				checkRLE(t, slices.Concat(runless(before), blanks(run), runless(after)))
				checkRLE(t, slices.Concat(runless(before), blanks(run), runless(after), make([]byte, 20)))
			}
		}
	}
	for before := stride - 70; before < stride+5; before++ {
		checkRLE(t, slices.Concat(runless(before), blanks(8), runless(300), blanks(stride)))
	}
}

func TestRLERoundTripsMixedRecords(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var src []byte
		text, pad := 1<<rng.IntN(10), 2<<rng.IntN(9)
		for range rng.IntN(100) {
			src = append(src, runless(rng.IntN(text))...)
			src = append(src, bytes.Repeat([]byte{byte(rng.IntN(3) * 127)}, rng.IntN(pad))...)
		}
		checkRLE(t, src)
	}
	checkRLE(t, bytes.Repeat([]byte("aaaabbbb"), 500)) // as many edges as a window can hold
}

func FuzzRLEEncodersAgree(f *testing.F) {
	f.Add([]byte("SMITH     JOHN      "), uint8(0))
	f.Add(slices.Concat(runless(127), blanks(4), runless(300), blanks(300)), uint8(9))
	f.Fuzz(func(t *testing.T, src []byte, times uint8) {
		checkRLE(t, bytes.Repeat(src, 1+int(times%16)))
	})
}
