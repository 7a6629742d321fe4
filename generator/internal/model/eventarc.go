package model

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/proto/cloudevents"
)

// The options of Google's Eventarc schemas. Their Go types are not linked, so they are read by name.
const (
	eventarcPackage       = "google.events"
	eventarcType          = "cloud_event_type"
	eventarcAttribute     = "cloud_event_extension_attribute"
	eventarcAttributeName = "cloud_event_extension_name"
)

// eventarcFile translates the Eventarc options of one file into those of cloudevents/options.proto.
type eventarcFile struct {
	// types is nil unless the file imports the annotations.
	types      *protoregistry.Types
	attributes map[string]*cloudevents.Extension
}

func readEventarcFile(file *protogen.File) eventarcFile {
	var f eventarcFile
	f.addImports(file.Desc, false)
	f.attributes = map[string]*cloudevents.Extension{}
	for _, value := range f.option(file.Desc, eventarcAttribute) {
		attribute, ok := value.Interface().(protoreflect.Message)
		if !ok {
			continue
		}
		text := func(name protoreflect.Name) string {
			if field := attribute.Descriptor().Fields().ByName(name); field != nil {
				return attribute.Get(field).String()
			}
			return ""
		}
		x := &cloudevents.Extension{Name: text("name"), Description: text("description")}
		if camelCase := text("camel_case_name"); camelCase != "" {
			x.GoName = exported(camelCase)
		}
		f.attributes[x.GetName()] = x
	}
	return f
}

// addImports registers the Eventarc options that a file can use: those that it imports, directly or through public imports.
func (f *eventarcFile) addImports(file protoreflect.FileDescriptor, publicOnly bool) {
	for i := range file.Imports().Len() {
		imported := file.Imports().Get(i)
		if publicOnly && !imported.IsPublic {
			continue
		}
		f.addImports(imported, true)
		if imported.Package() != eventarcPackage {
			continue
		}
		f.types = cmp.Or(f.types, new(protoregistry.Types))
		for j := range imported.Extensions().Len() {
			// The only failure is a second registration, through another import.
			_ = f.types.RegisterExtension(dynamicpb.NewExtensionType(imported.Extensions().Get(j)))
		}
	}
}

// option returns the values that d has for one of Google's options.
func (f eventarcFile) option(d protoreflect.Descriptor, name protoreflect.Name) []protoreflect.Value {
	extension, err := f.types.FindExtensionByName(protoreflect.FullName(eventarcPackage).Append(name))
	if err != nil {
		return nil
	}
	// The options were parsed without these extensions, so they are encoded and parsed again.
	field, options := extension.TypeDescriptor(), d.Options().ProtoReflect().New()
	wire, err := proto.Marshal(d.Options())
	if err == nil {
		err = proto.UnmarshalOptions{Resolver: f.types}.Unmarshal(wire, options.Interface())
	}
	if err != nil || !options.Has(field) {
		return nil
	}
	return validation.ValuesOf(options, field)
}

// complete merges a message's Eventarc options with its own (cloudevents.event), which may be nil and takes precedence.
func (f eventarcFile) complete(message *protogen.Message, own *cloudevents.EventOptions) *cloudevents.EventOptions {
	eventType := f.option(message.Desc, eventarcType)
	if len(eventType) == 0 {
		return own
	}
	options := &cloudevents.EventOptions{Type: eventType[0].String()}
	if message.Desc.Fields().ByName("data") != nil {
		options.DataField = "data"
	}
	proto.Merge(options, own)
	for _, value := range f.option(message.Desc, eventarcAttributeName) {
		name := value.String()
		if !slices.ContainsFunc(options.GetExtensions(), func(x *cloudevents.Extension) bool { return x.GetName() == name }) {
			options.Extensions = append(options.Extensions, cmp.Or(f.attributes[name], &cloudevents.Extension{Name: name}))
		}
	}
	return options
}
