// Package validation is the only reader of validation options. It turns protovalidate's
// rules into a form that the rest of the generator can use without knowing how they are
// written, finds the rules that do not compile, and evaluates rules on example values.
package validation

import (
	"sync"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
)

// Reader reads the rules of one request. It reads and compiles each rule once, when it
// is first asked for, and is safe for concurrent use.
type Reader struct {
	mu       sync.Mutex // Guards the next three fields.
	fields   map[*protogen.Field]*Value
	messages map[*protogen.Message]*Message
	cel      *compiler

	// Most requests need few of these, so each is built on first use.
	filesWithoutCEL func() (*protoregistry.Files, error)
	extensions      func() protoregistry.ExtensionTypeResolver
	protovalidate   func() (protovalidate.Validator, error)
	messagesByName  func() map[protoreflect.FullName]*protogen.Message
}

// NewReader returns the reader for the plugin's request.
func NewReader(plugin *protogen.Plugin) *Reader {
	r := &Reader{
		fields:   map[*protogen.Field]*Value{},
		messages: map[*protogen.Message]*Message{},
		cel:      newCompiler(),
	}
	r.filesWithoutCEL = sync.OnceValues(func() (*protoregistry.Files, error) {
		return copyWithoutCEL(plugin.Request.GetProtoFile())
	})
	// These come from the request, as protogen leaves out a file that only an "import option" names.
	r.extensions = sync.OnceValue(func() protoregistry.ExtensionTypeResolver {
		files, err := r.filesWithoutCEL()
		if err != nil {
			return protoregistry.GlobalTypes // A predefined rule then counts as an unknown one.
		}
		return dynamicpb.NewTypes(files)
	})
	r.protovalidate = sync.OnceValues(func() (protovalidate.Validator, error) {
		return protovalidate.New(protovalidate.WithExtensionTypeResolver(r.extensions()))
	})
	r.messagesByName = sync.OnceValue(func() map[protoreflect.FullName]*protogen.Message {
		byName := map[protoreflect.FullName]*protogen.Message{}
		for _, file := range plugin.Files {
			addByName(byName, file.Messages)
		}
		return byName
	})
	return r
}

// Extensions returns the protobuf extensions that the request declares, which include its predefined rules.
func (r *Reader) Extensions() protoregistry.ExtensionTypeResolver { return r.extensions() }

func addByName(byName map[protoreflect.FullName]*protogen.Message, messages []*protogen.Message) {
	for _, message := range messages {
		byName[message.Desc.FullName()] = message
		addByName(byName, message.Messages)
	}
}
