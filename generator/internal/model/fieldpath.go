package model

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// FieldPath leads from a payload, through singular message fields, to one singular field.
type FieldPath []*protogen.Field

// Leaf returns the field at the end of the path.
func (p FieldPath) Leaf() *protogen.Field { return p[len(p)-1] }

// String returns the path as a schema writes it.
func (p FieldPath) String() string {
	names := make([]string, len(p))
	for i, field := range p {
		names[i] = string(field.Desc.Name())
	}
	return strings.Join(names, ".")
}

func resolvePath(message *protogen.Message, dotted string) (FieldPath, error) {
	var path FieldPath
	for name := range strings.SplitSeq(dotted, ".") {
		if message == nil {
			return nil, fmt.Errorf("%s is %s, which has no field %q; end the path there", path, describeField(path.Leaf()), name)
		}
		field, err := findField(message, name)
		if err != nil {
			return nil, err
		}
		path = append(path, field)
		if field.Desc.Cardinality() == protoreflect.Repeated {
			return nil, fmt.Errorf("%s is %s; name a singular field", path, describeField(field))
		}
		message = field.Message
	}
	return path, nil
}

func findField(message *protogen.Message, name string) (*protogen.Field, error) {
	const maxListed = 12
	if found := message.Desc.Fields().ByName(protoreflect.Name(name)); found != nil {
		return message.Fields[found.Index()], nil
	}
	var names []string
	for _, field := range message.Fields {
		if strings.EqualFold(name, field.Desc.JSONName()) || strings.EqualFold(name, string(field.Desc.Name())) {
			return nil, fmt.Errorf("%s has no field %q; write %s", message.Desc.Name(), name, field.Desc.Name())
		}
		names = append(names, string(field.Desc.Name()))
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s has no field %q; add it", message.Desc.Name(), name)
	}
	if len(names) > maxListed {
		names = append(names[:maxListed], "...")
	}
	return nil, fmt.Errorf("%s has no field %q; use one of %s", message.Desc.Name(), name, strings.Join(names, ", "))
}

func describeField(field *protogen.Field) string {
	switch {
	case field.Desc.IsMap():
		return "a map"
	case field.Desc.IsList():
		return "repeated"
	case field.Message != nil:
		return "a message of type " + string(field.Message.Desc.FullName())
	}
	return "of type " + field.Desc.Kind().String()
}
