package cehttp

import (
	"sync"
	"sync/atomic"
)

// groupByKey splits items into groups that need no order between them. Items with
// the same partition key form one group and keep their order. An item without a
// key is a group of its own. Groups are in the order of their first items.
func groupByKey[T any](items []T, keyOf func(T) string) [][]T {
	groups := make([][]T, 0, len(items))
	groupOfKey := map[string]int{}
	for i, item := range items {
		key := keyOf(item)
		if group, seen := groupOfKey[key]; seen {
			groups[group] = append(groups[group], item)
			continue
		}
		if key != "" {
			groupOfKey[key] = len(groups)
		}
		groups = append(groups, items[i:i+1:i+1])
	}
	return groups
}

// runLanes calls run for each lane, at most limit at a time, and waits for them all.
func runLanes[T any](lanes [][]T, limit int, run func(lane []T)) {
	var next atomic.Int64
	work := func() {
		for i := next.Add(1) - 1; i < int64(len(lanes)); i = next.Add(1) - 1 {
			run(lanes[i])
		}
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	for range min(len(lanes), limit) - 1 {
		workers.Go(work)
	}
	work()
}
