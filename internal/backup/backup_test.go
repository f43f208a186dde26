package backup

import (
	"bytes"
	"fmt"
	"iter"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/format"
)

var (
	sampleManifest = Manifest{Name: "sample", Hold: 1, At: 2, LRSN: 3, Resources: []bsds.Resource{{Name: "store", Born: 1, Imaged: true}}}
	sampleExtents  = []Extent{{"a", 0, []byte("one")}, {"a", 9, []byte("two")}, {"b", 5, []byte{}}}
)

func image(extents ...Extent) iter.Seq2[Extent, error] {
	return func(yield func(Extent, error) bool) {
		for _, e := range extents {
			if !yield(e, nil) {
				return
			}
		}
	}
}

func encode(t testing.TB, m *Manifest, extents ...Extent) []byte {
	var b bytes.Buffer
	require.NoError(t, Write(&b, m, image(extents...)))
	return b.Bytes()
}

func decode(b []byte) (_ *Manifest, extents []Extent, _ error) {
	r, err := NewReader(bytes.NewReader(b))
	if err != nil {
		return nil, nil, err
	}
	for e, err := range r.Extents() {
		if err != nil {
			return nil, nil, err
		}
		e.Data = bytes.Clone(e.Data)
		extents = append(extents, e)
	}
	return &r.Manifest, extents, nil
}

func TestABackupReadsAsItWasWritten(t *testing.T) {
	m, extents, err := decode(encode(t, &sampleManifest, sampleExtents...))
	require.NoError(t, err)
	require.Equal(t, &sampleManifest, m)
	require.Equal(t, sampleExtents, extents)
}

func TestTheBytesAreThoseOfTheManualsExample(t *testing.T) {
	manual, err := os.ReadFile("../../docs/format.md")
	require.NoError(t, err)
	_, example, _ := strings.Cut(string(manual), "A backup named `sample`")
	var want []string
	for _, row := range regexp.MustCompile(`(?m)^([0-9a-f]{2} )+`).FindAllString(strings.Split(example, "```")[1], -1) {
		want = append(want, strings.TrimSpace(row))
	}
	m := Manifest{
		Name: "sample", Hold: 1, At: 2, LRSN: 3, Checkpoint: bsds.Checkpoint{From: 4, Record: 5, Time: 6},
		Resources: []bsds.Resource{{Name: "store", Born: 7, Saved: 8, Imaged: true}},
	}
	require.Equal(t, strings.Join(want, " "), fmt.Sprintf("% x", encode(t, &m, Extent{"a", 0, []byte("one")})))
}

func TestAnyFlipOrCutIsDamage(t *testing.T) {
	whole := encode(t, &sampleManifest, sampleExtents...)
	for i := range whole {
		flipped := slices.Clone(whole)
		flipped[i] ^= 1
		_, _, err := decode(flipped)
		require.ErrorIs(t, err, ErrDamaged, i)
		for j := i + 1; j <= len(whole); j++ {
			_, _, err = decode(slices.Concat(whole[:i], whole[j:]))
			require.ErrorIs(t, err, ErrDamaged, "without %d to %d", i, j)
		}
	}
}

func TestAnExtentStaysBesideTheLog(t *testing.T) {
	for _, e := range []Extent{{File: "../a"}, {File: "/a"}, {File: "a/b"}, {File: "."}, {}, {File: "bsds.1"}, {File: "active.001"}, {File: "a", Offset: -1}} {
		require.ErrorContains(t, Write(new(bytes.Buffer), &sampleManifest, image(e)), "bad extent")
	}
}

// The parts are tried as they are, and then under sound checksums, which is the only way to reach their parsers.
func FuzzReader(f *testing.F) {
	whole := encode(f, &sampleManifest, sampleExtents...)
	var manifest, head format.Coder
	sampleManifest.code(&manifest)
	sampleExtents[1].code(&head)
	f.Add(whole, manifest.Bytes, head.Bytes)
	f.Fuzz(func(t *testing.T, raw, manifest, head []byte) {
		sealed := bytes.NewBufferString(magic)
		var chunks chain
		for _, chunk := range [][2][]byte{{{format.Version}, manifest}, {head, raw}, {}} {
			require.NoError(t, chunks.write(sealed, chunk[0], chunk[1]))
		}
		for _, b := range [][]byte{raw, sealed.Bytes()} {
			if m, extents, err := decode(b); err == nil {
				again, extentsAgain, err := decode(encode(t, m, extents...))
				require.NoError(t, err)
				require.Equal(t, m, again)
				require.Equal(t, extents, extentsAgain)
			}
		}
	})
}
