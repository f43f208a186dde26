package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"example.com/reclog/examples/internal/demo"
	"example.com/reclog/store"
)

const (
	tellers     = 32
	amountMax   = 100
	workingTime = time.Second
)

// work makes random transfers until it fails or is killed, and prints the id of each once it is durable.
func work(ctx context.Context, dir string) error {
	b, err := openBank(ctx, dir, store.Options{})
	if err != nil {
		return err
	}
	failed := make(chan error, tellers)
	for range tellers {
		go func() { failed <- b.serve(ctx) }()
	}
	return errors.Join(<-failed, b.Close())
}

func (b *bank) serve(ctx context.Context) error {
	for {
		id := fmt.Sprintf("%016x", rand.Uint64())
		err := b.pay(ctx, id, transfer{From: rand.N(accounts), To: rand.N(accounts), Amount: 1 + rand.N(amountMax)})
		if err == nil {
			_, err = fmt.Println(id)
		}
		if err != nil && !errors.Is(err, errNoFunds) {
			return err
		}
	}
}

// workAndKill runs work in a child process, kills that in mid-flight, and returns the ids that it printed.
func workAndKill(ctx context.Context, dir string) (acknowledged []string, _ error) {
	alive, kill := context.WithCancel(ctx)
	defer kill()
	child, err := demo.Start(alive, "work", dir)
	if err != nil {
		return nil, err
	}
	for printed := bufio.NewScanner(child.Out); printed.Scan(); {
		acknowledged = append(acknowledged, printed.Text())
		if len(acknowledged) == 1 {
			time.AfterFunc(workingTime, kill)
		}
	}
	if err := child.Wait(); alive.Err() == nil {
		return nil, fmt.Errorf("the tellers stopped early: %w", err)
	}
	return acknowledged, context.Cause(ctx)
}
