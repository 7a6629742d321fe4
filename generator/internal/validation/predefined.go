package validation

import (
	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Predefined is one use of a rule that a schema declares for itself, as an extension of the standard rules.
type Predefined struct {
	Declaration protoreflect.FieldDescriptor
	Arguments   []protoreflect.Value
	// Expressions define the rule. They see the arguments as the variable "rule".
	Expressions []*Expression
}

func (r *Reader) readPredefined(v *Value, declaration protoreflect.FieldDescriptor) Predefined {
	definition, _ := proto.GetExtension(declaration.Options(), validate.E_Predefined).(*validate.PredefinedRules)
	return Predefined{
		Declaration: declaration,
		Arguments:   ValuesOf(v.typed, declaration),
		Expressions: r.cel.compileAll(predefinedScope(v, declaration), definition.GetCel()),
	}
}

// resolvePredefined parses the predefined rules of typed, which arrive as unknown fields because the generator
// does not link their declarations. A field that is still unknown afterwards is a standard rule from a later protovalidate.
func (r *Reader) resolvePredefined(typed protoreflect.Message) protoreflect.Message {
	if len(typed.GetUnknown()) == 0 {
		return typed
	}
	resolved := proto.Clone(typed.Interface())
	resolved.ProtoReflect().SetUnknown(nil)
	parser := proto.UnmarshalOptions{Resolver: r.extensions(), Merge: true}
	if err := parser.Unmarshal(typed.GetUnknown(), resolved); err != nil {
		return typed // protovalidate reports this when the program runs.
	}
	return resolved.ProtoReflect()
}
