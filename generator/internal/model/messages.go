package model

import (
	"iter"
	"slices"

	"google.golang.org/protobuf/compiler/protogen"
)

// Messages returns every message of the request, those of imports included, except map entries.
func (s *Schema) Messages() []*protogen.Message {
	var messages []*protogen.Message
	for _, file := range s.Plugin.Files {
		messages = slices.AppendSeq(messages, withNested(file.Messages))
	}
	return messages
}

// ProtobufExtensions returns every extension field that the request declares.
func (s *Schema) ProtobufExtensions() []*protogen.Extension {
	var extensions []*protogen.Extension
	for _, file := range s.Plugin.Files {
		extensions = append(extensions, file.Extensions...)
		for message := range withNested(file.Messages) {
			extensions = append(extensions, message.Extensions...)
		}
	}
	return extensions
}

// withNested yields the messages and all those declared inside them, except map entries.
func withNested(messages []*protogen.Message) iter.Seq[*protogen.Message] {
	return func(yield func(*protogen.Message) bool) {
		for _, message := range messages {
			if !message.Desc.IsMapEntry() && !yield(message) {
				return
			}
			for inner := range withNested(message.Messages) {
				if !yield(inner) {
					return
				}
			}
		}
	}
}

// Reachable returns the roots and every message that they can contain, each
// once, in order of first use. A map stands for its value type.
func Reachable(roots ...*protogen.Message) []*protogen.Message {
	var messages []*protogen.Message
	seen := map[*protogen.Message]bool{}
	var visit func(*protogen.Message)
	visit = func(message *protogen.Message) {
		if message == nil || seen[message] {
			return
		}
		seen[message] = true
		if !message.Desc.IsMapEntry() {
			messages = append(messages, message)
		}
		for _, field := range message.Fields {
			visit(field.Message)
		}
	}
	for _, root := range roots {
		visit(root)
	}
	return messages
}

// ElementOf returns the field that declares the type of a field's elements. For a map that is
// the value field of its entry, and for any other field it is the field itself.
func ElementOf(field *protogen.Field) *protogen.Field {
	if field.Desc.IsMap() {
		return field.Message.Fields[1]
	}
	return field
}

// Containing returns the set of messages that satisfy isTarget, or can contain such a message at any depth.
func Containing(messages []*protogen.Message, isTarget func(*protogen.Message) bool) map[*protogen.Message]bool {
	containers := map[*protogen.Message][]*protogen.Message{}
	var pending []*protogen.Message
	for _, message := range messages {
		if isTarget(message) {
			pending = append(pending, message)
		}
		for _, field := range message.Fields {
			if inner := ElementOf(field).Message; inner != nil {
				containers[inner] = append(containers[inner], message)
			}
		}
	}
	found := map[*protogen.Message]bool{}
	for ; len(pending) > 0; pending = pending[1:] {
		if message := pending[0]; !found[message] {
			found[message] = true
			pending = append(pending, containers[message]...)
		}
	}
	return found
}

// OneofOf returns the oneof that a field is in, or nil. The oneof behind a proto3 optional field does not count.
func OneofOf(field *protogen.Field) *protogen.Oneof {
	if field.Oneof == nil || field.Oneof.Desc.IsSynthetic() {
		return nil
	}
	return field.Oneof
}
