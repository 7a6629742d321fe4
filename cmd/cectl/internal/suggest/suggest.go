// Package suggest helps with a name that was mistyped.
package suggest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	shownNames = 3
	// comparedBytes bounds the work for a name that comes from an event.
	comparedBytes = 256
)

// Nearest returns the end of an error message, which lists the known names that are most like name.
func Nearest(name string, known []string) string {
	normalize := func(s string) string { return strings.ToLower(s[:min(len(s), comparedBytes)]) }
	name = normalize(name)
	distances := map[string]int{}
	for _, candidate := range known {
		if !strings.Contains(normalize(candidate), name) {
			distances[candidate] = levenshtein.ComputeDistance(name, normalize(candidate))
		}
	}
	names := slices.Compact(slices.Sorted(slices.Values(known)))
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })

	var quoted []string
	for _, candidate := range names[:min(len(names), shownNames)] {
		quoted = append(quoted, strconv.Quote(candidate))
	}
	switch len(names) {
	case 0:
		return "there are none"
	case 1:
		return fmt.Sprintf("the only one is %s", quoted[0])
	}
	return "the nearest are " + strings.Join(quoted, ", ")
}
