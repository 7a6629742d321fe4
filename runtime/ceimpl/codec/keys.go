package codec

import (
	"cmp"
	"slices"
	"strings"
)

// Key is the type of a map's keys.
type Key interface {
	string | bool | int32 | int64 | uint32 | uint64
}

type mapEntry[K Key, V any] struct {
	key   K
	value V
}

// smallMap is the size of the largest map whose entries are sorted without allocating.
const smallMap = 8

// sortedEntries returns the entries of a map in order of key. It uses buffer if they fit.
func sortedEntries[K Key, V any](buffer []mapEntry[K, V], entries map[K]V) []mapEntry[K, V] {
	list := slices.Grow(buffer[:0], len(entries))
	for key, value := range entries {
		if list = append(list, mapEntry[K, V]{key, value}); len(list) == len(entries) {
			break // This saves the iterator's search for one more entry.
		}
	}
	switch list := any(list).(type) {
	case []mapEntry[string, V]:
		// strings.Compare looks at the bytes once, where cmp.Compare does so twice.
		slices.SortFunc(list, func(a, b mapEntry[string, V]) int { return strings.Compare(a.key, b.key) })
	case []mapEntry[int32, V]:
		slices.SortFunc(list, compareNumbers)
	case []mapEntry[int64, V]:
		slices.SortFunc(list, compareNumbers)
	case []mapEntry[uint32, V]:
		slices.SortFunc(list, compareNumbers)
	case []mapEntry[uint64, V]:
		slices.SortFunc(list, compareNumbers)
	case []mapEntry[bool, V]:
		if len(list) == 2 && list[0].key {
			list[0], list[1] = list[1], list[0]
		}
	}
	return list
}

func compareNumbers[K wholeNumber, V any](a, b mapEntry[K, V]) int { return cmp.Compare(a.key, b.key) }
