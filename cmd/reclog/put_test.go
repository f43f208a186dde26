package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/logmgr"
	"example.com/reclog/store"
)

func TestPutRefusesTheNamesThatTheStoreDoes(t *testing.T) {
	s, err := store.Open(t.TempDir(), store.Options{Log: logmgr.Options{DataSetSize: 1 << 20}})
	require.NoError(t, err)
	defer s.Close()
	for _, name := range []string{"Q", "é ü", "a\tb", "\xff", strings.Repeat("q", 255), strings.Repeat("q", 256)} {
		_, err := s.Queue(t.Context(), name)
		assert.Equal(t, err == nil, checkQueueName(name) == nil, "%q", name)
	}
}
