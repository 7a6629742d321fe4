package rules

import (
	"hash/maphash"
	"math/bits"
	"slices"
	"sync"
)

// Items reports whether every item of a list is valid.
func Items[T any](list []T, valid func(T) bool) bool {
	for _, item := range list {
		if !valid(item) {
			return false
		}
	}
	return true
}

// Pairs reports whether every pair of a map is valid.
func Pairs[K comparable, V any](pairs map[K]V, valid func(K, V) bool) bool {
	// Starting and ending a walk of a map each cost as much as a few pairs, so it does neither without need.
	left := len(pairs)
	if left == 0 {
		return true
	}
	for key, value := range pairs {
		if !valid(key, value) {
			return false
		}
		if left--; left == 0 {
			break
		}
	}
	return true
}

// shortList is the length up to which comparing all pairs beats hashing.
const shortList = 12

// Unique reports whether no two items are equal.
func Unique[T comparable](list []T) bool {
	if len(list) > shortList {
		return uniqueByHash(list, func(item T) T { return item })
	}
	for i := 1; i < len(list); i++ {
		if slices.Contains(list[:i], list[i]) {
			return false
		}
	}
	return true
}

// UniqueBytes is [Unique] for a list of bytes.
func UniqueBytes(list [][]byte) bool { return len(list) < 2 || uniqueByHash(list, Text) }

var (
	seed   = maphash.MakeSeed()
	tables = sync.Pool{New: func() any { return new([]uint32) }}
)

// uniqueByHash keeps positions in an open-addressed table, which unlike a map serves every type of item and can be pooled.
func uniqueByHash[T any, K comparable](list []T, keyOf func(T) K) bool {
	pooled := tables.Get().(*[]uint32)
	defer tables.Put(pooled)
	size := 2 << bits.Len(uint(len(list)))
	*pooled = slices.Grow((*pooled)[:0], size)
	table, mask := (*pooled)[:size], uint64(size-1)
	clear(table)
	for i, item := range list {
		key := keyOf(item)
		slot := maphash.Comparable(seed, key) & mask
		for ; table[slot] != 0; slot = (slot + 1) & mask {
			if keyOf(list[table[slot]-1]) == key {
				return false
			}
		}
		table[slot] = uint32(i + 1)
	}
	return true
}
