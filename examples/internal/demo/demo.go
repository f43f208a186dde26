// Package demo is the scaffolding of the examples that kill a process: a directory that is removed afterwards, and
// children that are the same program run again.
package demo

import (
	"context"
	"errors"
	"io"
	"log"
	"os"
	"time"
)

// A Story is what an example does in its first process, with a directory of its own.
type Story func(ctx context.Context, out io.Writer, dir string) error

// TimeLimit is how long a story may take.
const TimeLimit = time.Minute

// Main tells the story. In a child it calls serve instead, with the arguments that [Start] was given.
func Main(story Story, serve func(ctx context.Context, args []string) error) {
	var err error
	if IsChild() {
		err = serve(context.Background(), os.Args[1:])
	} else {
		ctx, cancel := context.WithTimeout(context.Background(), TimeLimit)
		err = Tell(ctx, os.Stdout, story)
		cancel()
	}
	if err != nil {
		log.Fatal(err)
	}
}

// Tell runs a story in a temporary directory.
func Tell(ctx context.Context, out io.Writer, story Story) error {
	dir, err := os.MkdirTemp("", "reclog-example-")
	if err != nil {
		return err
	}
	return errors.Join(story(ctx, out, dir), os.RemoveAll(dir))
}
