package model

import (
	"google.golang.org/protobuf/compiler/protogen"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// checkJSONNames finds fields of a payload that share a key in JSON. Compilers allow
// that in proto2, but no receiver could read the event. For Go code, only events that are
// sent as JSON are checked. Documents and comparisons cover JSON for every event.
func checkJSONNames(schema *Schema, forGo bool) Problems {
	var payloads []*protogen.Message
	for _, event := range schema.Events() {
		if !forGo || event.Encoding == runtime.EncodingJSON {
			payloads = append(payloads, event.Payload)
		}
	}
	var problems Problems
	for _, message := range Reachable(payloads...) {
		owners := map[string]*protogen.Field{}
		for _, field := range message.Fields {
			key := field.Desc.JSONName()
			if first := owners[key]; first != nil {
				problems.add(PositionOf(field.Desc), "field %s has the JSON name %q, as %s does; give one of them another with json_name",
					field.Desc.Name(), key, first.Desc.Name())
			}
			owners[key] = field
		}
	}
	return problems
}
