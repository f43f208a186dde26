package store

import (
	"bytes"
	"slices"
	"sort"
)

// A vacancy is a range of keys that a transaction has locked, and in which a scan found only deleted entries. Those
// stay in the tree until the commit, so without it a loop that takes the first entry would pass over more each time.
type vacancy struct{ low, high []byte }

// vacancies are in order, and do not touch.
type vacancies []vacancy

// vacanciesMax bounds a list. Forgetting one costs only a longer walk.
const vacanciesMax = 1024

// find returns the index of the first that ends after key, and whether that has key.
func (v vacancies) find(key []byte) (i int, holds bool) {
	i = sort.Search(len(v), func(i int) bool { return bytes.Compare(key, v[i].high) < 0 })
	return i, i < len(v) && bytes.Compare(v[i].low, key) <= 0
}

// pass returns the first key from this one on that is in no vacancy.
func (v vacancies) pass(key []byte) []byte {
	if i, holds := v.find(key); holds {
		return v[i].high
	}
	return key
}

// add notes a range whose low is in no vacancy.
func (v *vacancies) add(r vacancy) {
	list := *v
	start, _ := list.find(r.low)
	end, holds := list.find(r.high)
	if start > 0 && bytes.Equal(list[start-1].high, r.low) {
		start--
		r.low = list[start].low
	}
	if holds {
		r.high = list[end].high
		end++
	}
	v.replace(start, end, r)
}

// occupy takes out a key that has come to life.
func (v *vacancies) occupy(key []byte) {
	if i, holds := v.find(key); holds {
		was := (*v)[i]
		rest := []vacancy{{was.low, bytes.Clone(key)}, {after(key), was.high}}
		v.replace(i, i+1, slices.DeleteFunc(rest, func(r vacancy) bool { return bytes.Equal(r.low, r.high) })...)
	}
}

func (v *vacancies) replace(start, end int, with ...vacancy) {
	if *v = slices.Replace(*v, start, end, with...); len(*v) > vacanciesMax {
		*v = (*v)[:vacanciesMax]
	}
}
