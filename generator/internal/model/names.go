package model

import (
	"fmt"
	"go/token"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// Names are the exported Go names generated for an event.
type Names struct {
	Struct, TypeConstant, New, Decode, Send, Receive string
}

func (r *eventReader) names(message *protogen.Message, own eventAnnotation) Names {
	base := r.goName(own.at("go_name"), own.options.GetGoName(), strings.TrimSuffix(message.GoIdent.GoName, "Event"))
	names := Names{
		Struct:       base + "Event",
		TypeConstant: base + "EventType",
		New:          "New" + base + "Event",
		Decode:       "Decode" + base + "Event",
		Send:         "Send" + base,
		Receive:      "Receive" + base,
	}
	if names.Struct == message.GoIdent.GoName {
		names.Struct = base + "CloudEvent"
	}
	return names
}

// goName returns the name that the schema chose with go_name, or else the derived one.
func (r *eventReader) goName(at site, chosen, derived string) string {
	if chosen == "" {
		return derived
	}
	if !token.IsIdentifier(chosen) || !token.IsExported(chosen) {
		r.fail(at, "go_name %q is not an exported Go identifier; "+
			"begin it with a capital letter, and use only letters, digits and underscores", chosen)
		return derived
	}
	return chosen
}

// exported capitalises an ASCII name, and puts an X before a digit.
func exported(name string) string {
	if !unicode.IsLetter(rune(name[0])) {
		return "X" + name
	}
	return strings.ToUpper(name[:1]) + name[1:]
}

// checkGoNames finds generated names that are already taken in their Go package.
// It cannot see the package's files that are not in the request.
func checkGoNames(plugin *protogen.Plugin, files []*File) Problems {
	packages := map[protogen.GoImportPath][]*File{}
	for _, file := range files {
		packages[file.GoImportPath] = append(packages[file.GoImportPath], file)
	}
	var problems Problems
	for _, file := range files {
		if siblings := packages[file.GoImportPath]; siblings[0] == file {
			problems = append(problems, checkPackage(plugin, siblings)...)
		}
	}
	return problems
}

func checkPackage(plugin *protogen.Plugin, files []*File) Problems {
	declared := map[string]protoreflect.Descriptor{}
	var anyGenerated bool
	for _, file := range files {
		addDeclarations(declared, file.File)
		addPublicImports(declared, plugin, file.File)
		anyGenerated = anyGenerated || file.Generate
	}
	if !anyGenerated {
		return nil
	}
	var problems Problems
	// generated maps each name that this plugin generates to a description of its event or service.
	generated := map[string]string{}
	claim := func(owner string, at Position, fix string, names ...string) {
		for _, name := range names {
			other := generated[name]
			if d := declared[name]; d != nil {
				other = fmt.Sprintf("%s (%v)", d.FullName(), PositionOf(d))
			}
			if other != "" {
				problems.add(at, "the Go name %s of %s clashes with that of %s; %s", name, owner, other, fix)
				return
			}
			generated[name] = fmt.Sprintf("%s (%v)", owner, at)
		}
	}
	for _, file := range files {
		for _, event := range file.Events {
			problems = append(problems, checkAccessors(event)...)
			n := event.Names
			claim("event "+string(event.Message.Desc.FullName()), event.Position, "set go_name in the event's options",
				n.Struct, n.TypeConstant, n.New, n.Decode, n.Send, n.Receive)
		}
		for _, service := range file.Services {
			problems = append(problems, checkMethodNames(service)...)
			claim("service "+string(service.Desc.FullName()), PositionOf(service.Desc), "rename one of them",
				service.InterfaceName, service.RegisterName)
		}
	}
	return problems
}

// addDeclarations records the exported names that protoc-gen-go gives the file's elements.
func addDeclarations(declared map[string]protoreflect.Descriptor, file *protogen.File) {
	addScope := func(enums []*protogen.Enum, extensions []*protogen.Extension) {
		for _, enum := range enums {
			for _, suffix := range []string{"", "_name", "_value"} {
				declared[enum.GoIdent.GoName+suffix] = enum.Desc
			}
			for _, value := range enum.Values {
				declared[value.GoIdent.GoName] = value.Desc
				declared[value.PrefixedAlias.GoName] = value.Desc
			}
		}
		for _, extension := range extensions {
			declared["E_"+extension.GoIdent.GoName] = extension.Desc
		}
	}
	addScope(file.Enums, file.Extensions)
	for message := range withNested(file.Messages) {
		declared[message.GoIdent.GoName] = message.Desc
		declared[message.GoIdent.GoName+"_builder"] = message.Desc
		addScope(message.Enums, message.Extensions)
		for _, field := range message.Fields {
			if OneofOf(field) != nil {
				declared[field.GoIdent.GoName] = field.Desc
			}
			if field.Desc.HasDefault() {
				declared["Default_"+field.GoIdent.GoName] = field.Desc
			}
		}
	}
}

// addPublicImports records the names that protoc-gen-go declares again for an "import public".
func addPublicImports(declared map[string]protoreflect.Descriptor, plugin *protogen.Plugin, file *protogen.File) {
	for _, index := range file.Proto.GetPublicDependency() {
		imported := plugin.FilesByPath[file.Proto.GetDependency()[index]]
		if imported != nil && imported.GoImportPath != file.GoImportPath {
			addDeclarations(declared, imported)
			addPublicImports(declared, plugin, imported)
		}
	}
}

// checkAccessors finds extensions whose getter or setter would clash with another member of the event's struct.
func checkAccessors(event *Event) Problems {
	var problems Problems
	taken := map[string]string{}
	isError := slices.ContainsFunc(event.Extensions, func(x *Extension) bool { return x.GoName == "Error" && x.Required })
	for _, x := range event.Extensions {
		for _, name := range []string{x.GoName, "Set" + x.GoName} {
			other := taken[name]
			if isEventMember(name) {
				other = "a field or method that every event has"
			} else if slices.Contains(standardMethods, name) || (isError && slices.Contains(errorMethods, name)) {
				other = "a standard method of another signature"
			}
			if other != "" {
				problems.add(x.Position, "the accessor %s of extension %q clashes with %s; set go_name on the extension",
					name, x.Name, other)
				break
			}
			taken[name] = fmt.Sprintf("that of extension %q (%v)", x.Name, x.Position)
		}
	}
	return problems
}

// standardMethods have well-known signatures, so go vet would refuse an accessor with one of these names.
var standardMethods = []string{
	"GobDecode", "GobEncode", "MarshalJSON", "MarshalXML", "UnmarshalJSON", "UnmarshalXML",
	"ReadByte", "ReadRune", "UnreadByte", "UnreadRune", "WriteByte",
}

// errorMethods are checked by go vet in the same way, but only on a type that has an Error method.
var errorMethods = []string{"As", "Is", "Unwrap"}

func isEventMember(name string) bool {
	attributes := reflect.TypeFor[runtime.Attributes]()
	_, isField := attributes.FieldByName(name)
	_, isMethod := attributes.MethodByName(name)
	return isField || isMethod || name == "Attributes" || name == "Data" || name == "Encode" || name == "Raw"
}
