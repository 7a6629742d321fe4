package constraint

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
)

// apart copies messages and enums into a file each, which imports only the types of its fields. For every rule,
// CEL loads the whole file of a message and all its imports, so the schema's own files would take quadratic time.
//
// It is the resolver of those files, whose path is the full name of what they hold.
type apart struct {
	files map[string]protoreflect.FileDescriptor
	types map[protoreflect.FullName]protoreflect.Descriptor
}

// Messages can contain each other, and protodesc links only to what exists. So these
// two stand for the originals at first, and for the copies once those are linked.
type (
	lateMessage struct {
		protoreflect.MessageDescriptor
		file *lateFile
	}
	lateFile struct {
		protoreflect.FileDescriptor
		path string
	}
)

func (m *lateMessage) ParentFile() protoreflect.FileDescriptor { return m.file }
func (f *lateFile) Path() string                               { return f.path }

func newApart() *apart {
	return &apart{files: map[string]protoreflect.FileDescriptor{}, types: map[protoreflect.FullName]protoreflect.Descriptor{}}
}

func (a *apart) FindFileByPath(path string) (protoreflect.FileDescriptor, error) {
	if file, ok := a.files[path]; ok {
		return file, nil
	}
	return nil, protoregistry.NotFound
}

func (a *apart) FindDescriptorByName(name protoreflect.FullName) (protoreflect.Descriptor, error) {
	if d, ok := a.types[name]; ok {
		return d, nil
	}
	return nil, protoregistry.NotFound
}

// convert returns the same values in the copy of their message type.
func (a *apart) convert(message proto.Message) (proto.Message, error) {
	d, err := a.copyOf(message.ProtoReflect().Descriptor())
	if err != nil {
		return nil, err
	}
	wire, err := proto.MarshalOptions{AllowPartial: true}.Marshal(message)
	if err != nil {
		return nil, err
	}
	converted := dynamicpb.NewMessage(d.(protoreflect.MessageDescriptor))
	return converted, proto.UnmarshalOptions{AllowPartial: true}.Unmarshal(wire, converted)
}

func (a *apart) copyOf(d protoreflect.Descriptor) (protoreflect.Descriptor, error) {
	name := d.FullName()
	if known, ok := a.types[name]; ok {
		return known, nil
	}
	if d.ParentFile().Package() == "google.protobuf" { // CEL knows these by their files.
		a.types[name], a.files[d.ParentFile().Path()] = d, d.ParentFile()
		return d, nil
	}
	source := emptyFileFor(d)
	file := &lateFile{d.ParentFile(), source.GetName()}
	a.files[file.path] = file
	if enum, ok := d.(protoreflect.EnumDescriptor); ok {
		source.EnumType = append(source.EnumType, protodesc.ToEnumDescriptorProto(enum))
		if err := a.link(file, source); err != nil {
			return nil, err
		}
		a.types[name] = file.Enums().Get(0)
		return a.types[name], nil
	}
	message := &lateMessage{d.(protoreflect.MessageDescriptor), file}
	a.types[name] = message
	if err := a.declare(source, message.MessageDescriptor); err != nil {
		return nil, err
	}
	if err := a.link(file, source); err != nil {
		return nil, err
	}
	message.MessageDescriptor = file.Messages().Get(0)
	return message, nil
}

// emptyFileFor has the scope of d as its package, so that a nested declaration keeps its full name.
func emptyFileFor(d protoreflect.Descriptor) *descriptorpb.FileDescriptorProto {
	original := d.ParentFile()
	source := &descriptorpb.FileDescriptorProto{
		Name: new(string(d.FullName())), Package: new(string(d.FullName().Parent())), Syntax: new(original.Syntax().String()),
	}
	source.Options, _ = original.Options().(*descriptorpb.FileOptions)
	if edition, ok := original.(interface{ Edition() int32 }); ok && original.Syntax() == protoreflect.Editions {
		source.Edition = descriptorpb.Edition(edition.Edition()).Enum()
	}
	return source
}

// declare adds a message to source, and imports the copies of its fields' types.
func (a *apart) declare(source *descriptorpb.FileDescriptorProto, message protoreflect.MessageDescriptor) error {
	declaration := protodesc.ToDescriptorProto(message)
	declaration.EnumType, declaration.Extension = nil, nil
	declaration.NestedType = slices.DeleteFunc(declaration.NestedType, func(m *descriptorpb.DescriptorProto) bool { return !m.GetOptions().GetMapEntry() })
	source.MessageType = append(source.MessageType, declaration)
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		if field.IsMap() {
			field = field.MapValue()
		}
		var used protoreflect.Descriptor = field.Enum()
		if field.Message() != nil {
			used = field.Message()
		}
		if used == nil || used == message {
			continue
		}
		copied, err := a.copyOf(used)
		if err != nil {
			return err
		}
		source.Dependency = append(source.Dependency, copied.ParentFile().Path())
	}
	source.Dependency = slices.Compact(slices.Sorted(slices.Values(source.Dependency)))
	return nil
}

func (a *apart) link(file *lateFile, source *descriptorpb.FileDescriptorProto) error {
	linked, err := protodesc.NewFile(source, a)
	if err != nil {
		return fmt.Errorf("copying %s: %w", file.path, err)
	}
	file.FileDescriptor = linked
	return nil
}
