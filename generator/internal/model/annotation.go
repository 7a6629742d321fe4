package model

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/proto/cloudevents"
)

// The numbers of the options fields in descriptor.proto, for source paths.
const (
	fileOptionsNumber    = 8
	messageOptionsNumber = 7
	fieldOptionsNumber   = 8
)

// annotation is an option message from cloudevents/options.proto, with the place where the schema writes it.
type annotation[M proto.Message] struct {
	options M
	site    site
}

type (
	eventAnnotation     = annotation[*cloudevents.EventOptions]
	defaultsAnnotation  = annotation[*cloudevents.FileDefaults]
	extensionAnnotation = annotation[*cloudevents.Extension]
)

// at returns the site of one of the option's fields.
func (a annotation[M]) at(name protoreflect.Name) site {
	return a.site.child(int32(a.options.ProtoReflect().Descriptor().Fields().ByName(name).Number()))
}

func eventSite(message protoreflect.MessageDescriptor) site {
	return declarationOf(message).child(messageOptionsNumber, int32(cloudevents.E_Event.TypeDescriptor().Number()))
}

func defaultsSite(file protoreflect.FileDescriptor) site {
	return site{file: file}.child(fileOptionsNumber, int32(cloudevents.E_Defaults.TypeDescriptor().Number()))
}

// PositionOf returns where one of the event's options is written, which for source may be in the
// file's defaults. If the option is not written at all, it returns the position of the annotation.
func (e *Event) PositionOf(option protoreflect.Name) Position {
	own := eventAnnotation{site: eventSite(e.Message.Desc)}.at(option)
	sites := []site{own, own.child(0)} // A list has no position, but its first element does.
	if option == "source" {
		sites = append(sites, defaultsAnnotation{site: defaultsSite(e.Message.Desc.ParentFile())}.at(option))
	}
	for _, s := range sites {
		if at, ok := s.exactPosition(); ok {
			return at
		}
	}
	return e.Position
}

// IsDeprecated reports whether a declaration is marked as deprecated.
func IsDeprecated(d protoreflect.Descriptor) bool {
	options, ok := d.Options().(interface{ GetDeprecated() bool })
	return ok && options.GetDeprecated()
}
