package breaking

import (
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/proto/cloudevents"
)

// positionOf returns where an event gets one of its options: in its annotation, or else
// in the file's defaults. For an option that it does not have, that is the annotation.
func positionOf(event *model.Event, option protoreflect.Name) model.Position {
	file := event.Message.Desc.ParentFile()
	for _, scope := range []struct {
		path       protoreflect.SourcePath
		annotation protoreflect.FieldDescriptor
	}{
		{slices.Concat(event.Message.Location.Path, []int32{messageOptionsNumber}), cloudevents.E_Event.TypeDescriptor()},
		{[]int32{fileOptionsNumber}, cloudevents.E_Defaults.TypeDescriptor()},
	} {
		if field := scope.annotation.Message().Fields().ByName(option); field != nil {
			path := slices.Concat(scope.path, []int32{int32(scope.annotation.Number()), int32(field.Number())})
			if field.IsList() {
				path = append(path, 0)
			}
			if found := file.SourceLocations().ByPath(path); found.Path != nil {
				return model.Position{File: file.Path(), Line: found.StartLine + 1, Column: found.StartColumn + 1}
			}
		}
	}
	return event.Position
}

// The numbers of the options fields in descriptor.proto.
const (
	messageOptionsNumber = 7
	fileOptionsNumber    = 8
)
