package codec

import "slices"

// Key is the type of a map's keys.
type Key interface {
	string | bool | int32 | int64 | uint32 | uint64
}

// sortedKeys returns the keys of entries in order. It uses buffer if they fit.
func sortedKeys[K Key, V any](buffer []K, entries map[K]V) []K {
	keys := slices.Grow(buffer[:0], len(entries))
	for key := range entries {
		keys = append(keys, key)
	}
	switch keys := any(keys).(type) {
	case []string:
		slices.Sort(keys)
	case []int32:
		slices.Sort(keys)
	case []int64:
		slices.Sort(keys)
	case []uint32:
		slices.Sort(keys)
	case []uint64:
		slices.Sort(keys)
	case []bool:
		if len(keys) == 2 {
			keys[0], keys[1] = false, true
		}
	}
	return keys
}
