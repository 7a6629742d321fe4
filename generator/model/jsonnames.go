package model

import "google.golang.org/protobuf/compiler/protogen"

// checkJSONNames finds fields of a payload that share a key in JSON. Compilers allow
// that in proto2, but no receiver could read the event.
func checkJSONNames(schema *Schema) Problems {
	var payloads []*protogen.Message
	for _, file := range schema.Files {
		payloads = append(payloads, file.Payloads()...)
	}
	var problems Problems
	for _, message := range Reachable(payloads...) {
		owners := map[string]*protogen.Field{}
		for _, field := range message.Fields {
			key := field.Desc.JSONName()
			if first := owners[key]; first != nil {
				problems.add(PositionOf(field.Desc), "field %s has the JSON name %q, as %s does; give one of them another with json_name", field.Desc.Name(), key, first.Desc.Name())
			}
			owners[key] = field
		}
	}
	return problems
}
