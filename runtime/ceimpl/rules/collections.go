package rules

import "slices"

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
	if len(pairs) == 0 {
		return true // Starting a loop over a map is slow even if the map is empty.
	}
	for key, value := range pairs {
		if !valid(key, value) {
			return false
		}
	}
	return true
}

// shortList is the length up to which comparing all pairs of items is faster than filling a map.
const shortList = 32

// Unique reports whether no two items are equal.
func Unique[T comparable](list []T) bool {
	if len(list) <= shortList {
		for i, item := range list {
			if slices.Contains(list[:i], item) {
				return false
			}
		}
		return true
	}
	seen := make(map[T]struct{}, len(list))
	for _, item := range list {
		seen[item] = struct{}{}
	}
	return len(seen) == len(list)
}

// UniqueBytes is [Unique] for a list of bytes.
func UniqueBytes(list [][]byte) bool {
	return len(list) < 2 || Unique(Map(list, func(item []byte) string { return string(item) }))
}
