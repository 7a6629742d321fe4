package model

import (
	"cmp"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/proto/cloudevents"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

// eventReader turns the annotations of one file into events.
type eventReader struct {
	defaults defaultsAnnotation
	eventarc eventarcFile
	problems Problems
}

func newEventReader(file *protogen.File) *eventReader {
	defaults, _ := proto.GetExtension(file.Desc.Options(), cloudevents.E_Defaults).(*cloudevents.FileDefaults)
	at := defaultsSite(file.Desc)
	return &eventReader{defaults: defaultsAnnotation{defaults, at}, eventarc: readEventarcFile(file)}
}

func (r *eventReader) fail(at site, format string, args ...any) {
	r.problems.add(at.position(), format, args...)
}

// checkDefaults finds the mistakes in the file's defaults that do not depend on a payload.
// They are reported even if no event uses the defaults.
func (r *eventReader) checkDefaults() {
	r.template(r.defaults.at("source"), "source", r.defaults.options.GetSource(), nil, ceattr.KindURIRef)
	r.checkEncoding(r.defaults.at("encoding"), r.defaults.options.GetEncoding())
	for _, x := range r.withoutDuplicates(r.defaults.options.GetExtensions(), r.defaults.at("extensions")) {
		r.extension(new(Event), x)
	}
}

func (r *eventReader) checkEncoding(at site, encoding cloudevents.Encoding) {
	if _, known := cloudevents.Encoding_name[int32(encoding)]; !known {
		r.fail(at, "encoding %d is unknown to this version of the plugin; write ENCODING_JSON or ENCODING_PROTOBUF", encoding)
	}
}

// read returns nil for a message that is not an event.
func (r *eventReader) read(message *protogen.Message) *Event {
	options, _ := proto.GetExtension(message.Desc.Options(), cloudevents.E_Event).(*cloudevents.EventOptions)
	if options = r.eventarc.complete(message, options); options == nil {
		return nil
	}
	at := eventSite(message.Desc)
	own := eventAnnotation{options, at}
	event := &Event{
		Message:    message,
		Payload:    r.payload(message, own),
		Position:   at.position(),
		Type:       options.GetType(),
		Aliases:    options.GetAliases(),
		Encoding:   runtime.EncodingJSON,
		DataSchema: options.GetDataschema(),
		Names:      r.names(message, own),
	}
	r.checkTypes(message, own)
	r.checkEncoding(own.at("encoding"), options.GetEncoding())
	if event.DataSchema != "" {
		if err := ceattr.KindURI.Check(event.DataSchema); err != nil {
			r.fail(own.at("dataschema"), "dataschema: %v; write a constant, absolute URI", err)
		}
	}
	if cmp.Or(options.GetEncoding(), r.defaults.options.GetEncoding()) == cloudevents.Encoding_ENCODING_PROTOBUF {
		event.Encoding = runtime.EncodingProtobuf
	}
	r.readTemplates(event, own)
	r.readTimeField(event, own)
	r.readExtensions(event, own)
	r.readSelector(event, own)
	event.Payload = cmp.Or(event.Payload, message) // After a mistake in data_field, the other checks still need a payload.
	return event
}

// payload returns the message that the event carries. It returns nil if data_field has a mistake.
func (r *eventReader) payload(message *protogen.Message, own eventAnnotation) *protogen.Message {
	name := own.options.GetDataField()
	if name == "" {
		return message
	}
	field, err := findField(message, name)
	switch {
	case err != nil:
		r.fail(own.at("data_field"), "data_field: %v", err)
	case field.Message == nil || field.Desc.Cardinality() == protoreflect.Repeated:
		r.fail(own.at("data_field"), "data_field: %s is %s; name a singular message field", name, describeField(field))
	default:
		return field.Message
	}
	return nil
}

func (r *eventReader) checkTypes(message *protogen.Message, own eventAnnotation) {
	if own.options.GetType() == "" {
		r.fail(own.at("type"), `event %s has no type; add one, such as type: "com.example.order.created.v1"`, message.Desc.Name())
	} else {
		r.checkType(own.at("type"), "type", own.options.GetType())
	}
	for i, alias := range own.options.GetAliases() {
		r.checkType(own.at("aliases").child(int32(i)), "alias", alias)
	}
}

func (r *eventReader) checkType(at site, what, name string) {
	if err := ceattr.KindString.Check(name); err != nil {
		r.fail(at, "%s: %v; remove it", what, err)
	} else if name == "" || name != strings.TrimSpace(name) {
		r.fail(at, "%s: %q is empty or has a space at one end; write a name without one", what, name)
	}
}

func (r *eventReader) readTemplates(event *Event, own eventAnnotation) {
	options, payload := own.options, event.Payload
	source, sourceSite := options.GetSource(), own.at("source")
	if source == "" {
		source, sourceSite = r.defaults.options.GetSource(), r.defaults.at("source")
	}
	event.Source = r.template(sourceSite, "source", source, payload, ceattr.KindURIRef)
	event.Subject = r.template(own.at("subject"), "subject", options.GetSubject(), payload, ceattr.KindString)
	event.ID = r.template(own.at("id"), "id", options.GetId(), payload, ceattr.KindString)
	event.PartitionKey = r.template(own.at("partition_key"), "partition_key", options.GetPartitionKey(), payload, ceattr.KindString)
	if event.PartitionKey.isBareFieldPath(payload) {
		r.fail(own.at("partition_key"),
			`partition_key: %q is constant text, so all events would share one key; write "{%[1]s}" for the field's value`,
			event.PartitionKey.Text)
	}
	if event.ID.isBareFieldPath(payload) {
		r.fail(own.at("id"),
			`id: %q is constant text, so events would be taken for duplicates; write "{%[1]s}" for the field's value`, event.ID.Text)
	} else if event.ID.IsConstant() && event.Source.IsConstant() {
		r.fail(own.at("id"),
			"id: %q would make every event a duplicate of the first; add a {field} placeholder, or remove id to get a UUID",
			event.ID.Text)
	}
}

func (r *eventReader) readTimeField(event *Event, own eventAnnotation) {
	if own.options.GetTimeField() == "" || event.Payload == nil {
		return
	}
	path, err := resolvePath(event.Payload, own.options.GetTimeField())
	if err != nil {
		r.fail(own.at("time_field"), "time_field: %v", err)
	} else if leaf := path.Leaf(); leaf.Message == nil || leaf.Message.Desc.FullName() != timestampName {
		r.fail(own.at("time_field"), "time_field: %s is %s; name a %s field", path, describeField(leaf), timestampName)
	}
	event.TimeField = path
}

const timestampName = "google.protobuf.Timestamp"

func (r *eventReader) template(at site, attribute, text string, payload *protogen.Message, kind ceattr.Kind) Template {
	template, errs := parseTemplate(text, payload, kind, attribute == "source")
	for _, err := range errs {
		r.fail(at, "%s: %v", attribute, err)
	}
	return template
}
