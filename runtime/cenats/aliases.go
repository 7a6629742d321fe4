package cenats

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/proto/cloudevents"
)

// checkAliases refuses a filter that passes an event under one of its names and
// not under another. Once the senders switched to the other name, the consumer
// would stop getting the event, and nothing would say so.
func checkAliases(filter []string) error {
	if len(filter) == 0 {
		return nil
	}
	prefixes := possiblePrefixes(filter)
	for _, names := range renamedEvents() {
		for _, prefix := range prefixes {
			isPassed := func(name string) bool { return passes(filter, subjectOf(prefix, name)) }
			passed := slices.IndexFunc(names, isPassed)
			hidden := slices.IndexFunc(names, func(name string) bool { return !isPassed(name) })
			if passed >= 0 && hidden >= 0 {
				return fmt.Errorf("ConsumerConfig.FilterSubjects passes the type %q but not %q, which is another name of the same event; "+
					"add the subject %q, or set Types to mux.Types() instead", names[passed], names[hidden], subjectOf(prefix, names[hidden]))
			}
		}
	}
	return nil
}

// possiblePrefixes returns each start of a filter's patterns that could be a sender's prefix.
func possiblePrefixes(filter []string) (prefixes []string) {
	for _, pattern := range filter {
		for end := strings.LastIndexByte(pattern, '.'); end > 0; end = strings.LastIndexByte(pattern[:end], '.') {
			prefixes = append(prefixes, pattern[:end])
		}
	}
	slices.Sort(prefixes)
	return slices.Compact(prefixes)
}

// renamedEvents returns the type and aliases of each event that has any. It reads
// the schemas that are linked into the program, because the consumer's handler
// may be a wrapper that knows no types.
func renamedEvents() (events [][]string) {
	var visit func(protoreflect.MessageDescriptors)
	visit = func(messages protoreflect.MessageDescriptors) {
		for i := range messages.Len() {
			message := messages.Get(i)
			event, _ := proto.GetExtension(message.Options(), cloudevents.E_Event).(*cloudevents.EventOptions)
			if len(event.GetAliases()) > 0 {
				events = append(events, append([]string{event.GetType()}, event.GetAliases()...))
			}
			visit(message.Messages())
		}
	}
	// Options can consult the registry, so they are not read while it is locked.
	for _, file := range slices.Collect(protoregistry.GlobalFiles.RangeFiles) {
		visit(file.Messages())
	}
	return events
}
