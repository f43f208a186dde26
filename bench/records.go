package main

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
)

// fillWithText overwrites n with the source of the Go toolchain: real text that everyone who runs this has.
func (n noise) fillWithText(ctx context.Context) error {
	root, err := exec.CommandContext(ctx, "go", "env", "GOROOT").Output()
	if err != nil {
		return fmt.Errorf("finding Go's source, to use as text: %w: put go on the path", err)
	}
	tree, filled := os.DirFS(strings.TrimSpace(string(root))), 0
	err = fs.WalkDir(tree, "src", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case filled == len(n):
			return fs.SkipAll
		case d.IsDir() && d.Name() == "testdata":
			return fs.SkipDir
		case d.IsDir() || path.Ext(name) != ".go":
			return nil
		}
		text, err := fs.ReadFile(tree, name)
		if !bytes.Contains(text, []byte("DO NOT EDIT")) { // generated code would flatter a compressor
			filled += copy(n[filled:], text)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("reading Go's source, to use as text: %w", err)
	}
	if filled < len(n)/4 {
		return fmt.Errorf("there are only %d bytes of Go source in %s: use a complete toolchain", filled, bytes.TrimSpace(root))
	}
	for filled < len(n) { // too far apart for a compressor to notice
		filled += copy(n[filled:], n[:filled])
	}
	return nil
}

// paddedRecords returns about total bytes of records, end to end. They share a layout of fields 10 to 200 bytes
// wide, mostly narrow, each up to half full of letters and padded with blanks.
func paddedRecords(total, size int) []byte {
	records := bytes.Repeat([]byte{' '}, max(1, total/size)*size)
	rng := rand.New(rand.NewPCG(1, uint64(size)))
	var widths []int
	for left := size; left > 0; {
		width := min(10+rng.IntN(1+rng.IntN(191)), left)
		widths, left = append(widths, width), left-width
	}
	for record := range slices.Chunk(records, size) {
		for _, width := range widths {
			for i := range rng.IntN(width/2 + 1) {
				record[i] = 'A' + byte(rng.IntN(26))
			}
			record = record[width:]
		}
	}
	return records
}
