package main

import (
	"bytes"
	"context"
	"errors"
	"os"

	"example.com/reclog/logmgr"
)

const damageOffset, damageBytes = 16 << 10, 32 << 10

// damage overwrites records near the start of a data set, as a failing disk might.
func damage(dataSet string) error {
	file, err := os.OpenFile(dataSet, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(bytes.Repeat([]byte{0xDB}, damageBytes), damageOffset)
	return errors.Join(err, file.Close())
}

// findDamage returns the first damage in either copy, or nil. It changes nothing.
func findDamage(ctx context.Context, dir string) (*logmgr.DamageError, error) {
	log, err := logmgr.Inspect(primary(dir), logmgr.InspectOptions{})
	if err != nil {
		return nil, err
	}
	defer log.Close()
	for found, err := range log.Verify(ctx) {
		return found, err
	}
	return nil, nil
}
