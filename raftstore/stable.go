package raftstore

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"example.com/reclog/logmgr"
	"example.com/reclog/raftstore/record"
)

// ErrKeyNotFound means that Get was given a key with no value. Raft knows it by its text.
var ErrKeyNotFound = errors.New("not found")

// stableBytesMax bounds the keys and values together, which each summary repeats. Raft's own take under 100 bytes.
const stableBytesMax = 1 << 20

// Set implements [raft.StableStore]. A nil value deletes the key.
func (s *Store) Set(key, value []byte) error {
	return s.set(record.Setting{Key: record.Key{Name: string(key)}, Value: bytes.Clone(value)})
}

// SetUint64 implements [raft.StableStore]. Its keys are apart from those of Set.
func (s *Store) SetUint64(key []byte, value uint64) error {
	return s.set(record.Setting{Key: record.Key{Name: string(key), Number: true}, Value: binary.BigEndian.AppendUint64(nil, value)})
}

// Get implements [raft.StableStore].
func (s *Store) Get(key []byte) ([]byte, error) {
	if value := s.get(record.Key{Name: string(key)}); value != nil {
		return bytes.Clone(value), nil
	}
	return nil, ErrKeyNotFound
}

// GetUint64 implements [raft.StableStore]. A key with no value gives 0.
func (s *Store) GetUint64(key []byte) (uint64, error) {
	if value := s.get(record.Key{Name: string(key), Number: true}); value != nil {
		return binary.BigEndian.Uint64(value), nil
	}
	return 0, nil
}

func (s *Store) get(key record.Key) []byte {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.state.Settings[key]
}

func (s *Store) set(setting record.Setting) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	growth := s.growth(setting)
	if size := s.stableBytes + growth; growth > 0 && size > stableBytesMax {
		return fmt.Errorf("%w: the stable store would hold %d bytes, and its limit is 1 MiB", logmgr.ErrTooLarge, size)
	}
	at, err := s.log.Write(context.Background(), setting.Append(nil))
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.assign(setting)
	s.mu.Unlock()
	s.summariseIfDue(at)
	return nil
}

// settingBytes is what a key counts towards the limit.
func settingBytes(key record.Key, value []byte) int {
	const overhead = 8
	if value == nil {
		return 0
	}
	return len(key.Name) + len(value) + overhead
}

func (s *Store) growth(setting record.Setting) int {
	return settingBytes(setting.Key, setting.Value) - settingBytes(setting.Key, s.state.Settings[setting.Key])
}

func (s *Store) assign(setting record.Setting) {
	s.stableBytes += s.growth(setting)
	if setting.Value == nil {
		delete(s.state.Settings, setting.Key)
	} else {
		s.state.Settings[setting.Key] = setting.Value
	}
}
