package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"example.com/reclog/rba"
	"example.com/reclog/store/internal/pager"
)

// PageBytes is the size of a page.
const PageBytes = pager.PageBytes

func checkPoolSize(bytes int64) error {
	if bytes < poolSizeMin || bytes > poolSizeMax {
		return fmt.Errorf("store: a buffer pool's size is %d; want 1 MiB to 16 TiB", bytes)
	}
	return nil
}

func checkID(what string, id int) error {
	if id < 0 || id >= pager.SetsMax {
		return fmt.Errorf("store: %s %d; want 0 to 99", what, id)
	}
	return nil
}

// DefineBufferPool makes a buffer pool, numbered 0 to 99, or changes its size, durably. A store starts with pool 0.
func (s *Store) DefineBufferPool(ctx context.Context, id int, bytes int64) error {
	if err := cmp.Or(checkID("buffer pool", id), checkPoolSize(bytes)); err != nil {
		return err
	}
	return s.administer(ctx, &s.space, func(*Tx) (*op, error) { return &op{code: opPool, key: []byte{byte(id)}, tag: tag(bytes)}, nil })
}

// DefinePageSet makes a page set, numbered 0 to 99, or moves it to another buffer pool, durably. A store starts with
// page set 0. Objects in page sets with pools of their own cannot evict each other's pages.
func (s *Store) DefinePageSet(ctx context.Context, id, pool int) error {
	if err := cmp.Or(checkID("page set", id), checkID("buffer pool", pool)); err != nil {
		return err
	}
	return s.administer(ctx, &s.space, func(*Tx) (*op, error) {
		if s.pages.Pools[pool] == nil {
			return nil, fmt.Errorf("store: buffer pool %d has not been defined", pool)
		}
		return &op{code: opPageSet, pageSet: uint8(id), key: []byte{byte(id)}, tag: tag(pool)}, nil
	})
}

// A Usage describes a store's page sets and buffer pools.
type Usage struct {
	PageSets []PageSetUsage `json:"page_sets"`
	Pools    []PoolUsage    `json:"pools"`
}

// A PageSetUsage describes one page set.
type PageSetUsage struct {
	ID    int `json:"id"`
	Pool  int `json:"pool"`
	Pages int `json:"pages"`
	Used  int `json:"used"`
}

// A PoolUsage describes one buffer pool.
type PoolUsage struct {
	ID     int    `json:"id"`
	Size   int64  `json:"size"`
	Used   int64  `json:"used"`
	Hits   uint64 `json:"hits"`
	Misses uint64 `json:"misses"`
}

// Usage describes the page sets and buffer pools as they are now.
func (s *Store) Usage() (u Usage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, set := range s.pages.Sets {
		if set != nil {
			u.PageSets = append(u.PageSets, PageSetUsage{id, slices.Index(s.pages.Pools[:], set.Pool), set.Pages(), set.Used()})
		}
	}
	for id, pool := range s.pages.Pools {
		if pool != nil {
			size, used := pool.Bytes()
			u.Pools = append(u.Pools, PoolUsage{id, size, used, pool.Hits, pool.Misses})
		}
	}
	return u
}

// Describe implements [logmgr.Describer]: it gives each checkpoint its page set control record, as text.
func (r resource) Describe(needsFrom rba.RBA) (b []byte) {
	nudge(r.checkpointed)
	u := r.Usage()
	for _, p := range u.Pools {
		b = fmt.Appendf(b, "BUFFPOOL(%d) BUFFERS(%d) ", p.ID, p.Size/PageBytes)
	}
	for _, p := range u.PageSets {
		b = fmt.Appendf(b, "PSID(%d) BUFFPOOL(%d) PAGES(%d) ", p.ID, p.Pool, p.Pages)
	}
	return fmt.Appendf(b, "LOGFROM(%v)", needsFrom)
}
