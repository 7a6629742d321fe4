package cebinding

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
)

// headerNames converts between the names of attributes and of their headers. A program
// uses few names, so it caches the first ones that it sees, to avoid an allocation for each header.
type headerNames struct {
	prefix string
	// capitalize is true if a header has the canonical form of net/http.
	capitalize bool
	known      atomic.Pointer[[]headerName]
}

type headerName struct{ attribute, header string }

// The cache has limits because remote senders choose the names.
const maxKnownNames, maxKnownNameLength = 48, 64

func newHeaderNames(prefix string, capitalize bool) *headerNames {
	n := &headerNames{prefix: prefix, capitalize: capitalize}
	n.known.Store(new([]headerName))
	for _, name := range []string{"specversion", "id", "source", "type", "subject", "time", "partitionkey"} {
		n.remember(name)
	}
	return n
}

// header returns the header for an attribute, whose name is valid.
func (n *headerNames) header(attribute string) string {
	for _, known := range *n.known.Load() {
		if known.attribute == attribute {
			return known.header
		}
	}
	n.remember(attribute)
	return n.spell(attribute)
}

// attribute returns the attribute that a header with the prefix stands for.
func (n *headerNames) attribute(header string) string {
	for _, known := range *n.known.Load() {
		if known.header == header {
			return known.attribute
		}
	}
	attribute := string(format.AppendLower(make([]byte, 0, 32), header[len(n.prefix):]))
	if ceattr.CheckExtensionName(attribute) == nil || format.V1.IsCore(attribute) {
		n.remember(attribute)
	}
	return attribute
}

func (n *headerNames) spell(attribute string) string {
	if n.capitalize {
		return n.prefix + strings.ToUpper(attribute[:1]) + attribute[1:]
	}
	return n.prefix + attribute
}

// remember adds a valid name if there is room. If another goroutine gets there first, a later call adds it.
func (n *headerNames) remember(attribute string) {
	known := n.known.Load()
	isKnown := func(name headerName) bool { return name.attribute == attribute }
	if len(*known) == maxKnownNames || len(attribute) > maxKnownNameLength || slices.ContainsFunc(*known, isKnown) {
		return
	}
	// Readers share the old slice, so the name is added to a copy.
	longer := append(slices.Clip(*known), headerName{strings.Clone(attribute), n.spell(attribute)})
	n.known.CompareAndSwap(known, &longer)
}
