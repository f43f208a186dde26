package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// sourceLines returns the lines of the Go runtime's source, in the same order in every process.
func sourceLines(ctx context.Context) ([][]byte, error) {
	root, err := exec.CommandContext(ctx, "go", "env", "GOROOT").Output()
	if err != nil {
		return nil, fmt.Errorf("find the Go toolchain, whose source is the text to log: %w", err)
	}
	dir := filepath.Join(strings.TrimSpace(string(root)), "src", "runtime")
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var text []byte
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".go" {
			continue
		}
		source, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		text = append(text, source...)
	}
	return bytes.Split(text, []byte("\n")), nil
}
