package ceimpl

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"
)

// unwrap returns the JSON payload within what frameworks put around it, or else text itself.
// Kafka Connect's wrapper and a string may enclose each other, either way round.
func (s *Spec) unwrap(text []byte, payload proto.Message) []byte {
	text = withoutString(text, payload)
	if inner, ok := s.connectPayload(text, payload); ok {
		return withoutString(inner, payload)
	}
	return text
}

// withoutString returns the object that a JSON string holds. Dapr sends one
// when it has not been told that a payload is JSON.
func withoutString(text []byte, payload proto.Message) []byte {
	quoted := trimSpace(text)
	if !bytes.HasPrefix(quoted, []byte(`"`)) {
		return text
	}
	switch proto.MessageName(payload) {
	case "google.protobuf.Value", "google.protobuf.StringValue":
		return text // The string is the payload.
	}
	inner, err := jsontext.AppendUnquote(nil, quoted)
	if err != nil || !startsAsObject(inner) {
		return text
	}
	return inner
}

// connectPayload returns the payload in {"schema": …, "payload": …}, which Kafka Connect's
// JSON converter writes. If the message has a field for either key, that is no wrapper.
func (s *Spec) connectPayload(text []byte, payload proto.Message) (inner []byte, ok bool) {
	members := trimSpace(bytes.TrimPrefix(trimSpace(text), []byte("{")))
	if !bytes.HasPrefix(members, []byte(`"schema"`)) && !bytes.HasPrefix(members, []byte(`"payload"`)) {
		return nil, false
	}
	if s.Codec.ReadsKey(payload, "schema") || s.Codec.ReadsKey(payload, "payload") {
		return nil, false
	}
	tokens := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
	if opening, err := tokens.ReadToken(); err != nil || opening.Kind() != '{' {
		return nil, false
	}
	var hasSchema bool
	for range 2 {
		name, err := tokens.ReadValue()
		isSchema, isPayload := string(name) == `"schema"`, string(name) == `"payload"`
		if err != nil || !isSchema && !isPayload {
			return nil, false
		}
		value, err := tokens.ReadValue()
		if err != nil {
			return nil, false
		}
		if end := int(tokens.InputOffset()); isPayload {
			inner = text[end-len(value) : end]
		} else {
			hasSchema = value.Kind() == '{' || value.Kind() == 'n'
		}
	}
	endsHere := string(trimSpace(text[tokens.InputOffset():])) == "}"
	return inner, hasSchema && inner != nil && endsHere
}

func startsAsObject(text []byte) bool { return bytes.HasPrefix(trimSpace(text), []byte("{")) }

// trimSpace removes the white space of JSON from both ends.
func trimSpace(text []byte) []byte {
	if len(text) > 0 && text[0] > ' ' && text[len(text)-1] > ' ' {
		return text
	}
	return bytes.Trim(text, " \t\r\n")
}
