package rules

import (
	"cmp"
	"math"
	"time"
)

// These functions serve CEL rules that the generator has translated to Go.

// Map is CEL's map macro.
func Map[T, U any](list []T, convert func(T) U) []U {
	converted := make([]U, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

// HasKey reports whether a map has the key.
func HasKey[K comparable, V any](pairs map[K]V, key K) bool {
	_, ok := pairs[key]
	return ok
}

// AllKeys reports whether test is true for every key of a map.
func AllKeys[K comparable, V any](pairs map[K]V, test func(K) bool) bool {
	return Pairs(pairs, func(key K, _ V) bool { return test(key) })
}

// AnyKey reports whether test is true for some key of a map.
func AnyKey[K comparable, V any](pairs map[K]V, test func(K) bool) bool {
	return !AllKeys(pairs, func(key K) bool { return !test(key) })
}

// NoOverflow reports whether an operation on integers is sure not to overflow, which in CEL is an error.
// Its argument is the result of the same operation on floats. The limit is well below 1<<63, to allow for rounding.
func NoOverflow(result float64) bool { return math.Abs(result) < 1<<62 }

// InRange reports whether CEL can calculate with all the times: it allows only the years 1 to 9999.
func InRange(times ...time.Time) bool {
	const first, last = -62135596800, 253402300799 // In Unix seconds.
	return Items(times, func(t time.Time) bool { return first <= t.Unix() && t.Unix() <= last })
}

// AtLeast reports whether a >= b. Generated guards call it in place of the operator,
// because go vet objects if the rule itself makes the same comparison.
func AtLeast[T cmp.Ordered](a, b T) bool { return a >= b }
