// Counter adds numbers to a counter in DIR, all of them or none, and prints it.
//
//	go run ./examples/counter DIR [NUMBER...]
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"example.com/reclog/logmgr"
)

func main() {
	if len(os.Args) < 2 || os.Args[1] == "-h" || os.Args[1] == "--help" {
		fmt.Fprintln(os.Stderr, "usage: counter DIR [NUMBER...]")
		os.Exit(2)
	}
	log, c, err := open(os.Args[1])
	if err == nil {
		err = errors.Join(add(context.Background(), log, os.Args[2:]...), log.Close())
		fmt.Println(c.value.Load())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "counter:", err)
		os.Exit(1)
	}
}

func open(dir string) (*logmgr.Log, *counter, error) {
	c := &counter{path: filepath.Join(dir, "counter")}
	log, err := logmgr.Open(filepath.Join(dir, "log"), logmgr.Options{
		DataSetSize: 1 << 20, Resources: map[string]logmgr.Resource{"counter": c},
	})
	return log, c, err
}

func add(ctx context.Context, log *logmgr.Log, numbers ...string) (err error) {
	u := log.Begin()
	defer func() { err = errors.Join(err, u.Rollback()) }() // does nothing after Commit
	for _, text := range numbers {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return fmt.Errorf("nothing was added: %q is not a whole number of 64 bits", text)
		}
		if err := u.Change(ctx, "counter", fmt.Append(nil, n), fmt.Append(nil, -n)); err != nil {
			return err
		}
	}
	return u.Commit(ctx)
}
