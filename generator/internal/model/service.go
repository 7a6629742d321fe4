package model

import (
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/proto/cloudevents"
)

// Service is a service with the consumer option: a program, and the events that it receives.
type Service struct {
	*protogen.Service
	Handlers []Handler
	// InterfaceName and RegisterName are the Go names generated for it.
	InterfaceName, RegisterName string
}

// Handler is the method by which a service receives one event.
type Handler struct {
	*protogen.Method
	Event *Event
}

// Services returns the services of all files.
func (s *Schema) Services() []*Service {
	var services []*Service
	for _, file := range s.Files {
		services = append(services, file.Services...)
	}
	return services
}

// readServices adds its services to each file. A service of a requested file also
// becomes a receiver of its events, and only the mistakes in those files are returned.
func readServices(files []*File) Problems {
	reader := serviceReader{byMessage: map[*protogen.Message]*Event{}, byPayload: map[*protogen.Message]*Event{}}
	for _, file := range files {
		for _, event := range file.Events {
			reader.byMessage[event.Message], reader.byPayload[event.Payload] = event, event
		}
	}
	var problems Problems
	for _, file := range files {
		for _, source := range file.File.Services {
			if !proto.HasExtension(source.Desc.Options(), cloudevents.E_Consumer) {
				continue
			}
			service, found := reader.read(source)
			file.Services = append(file.Services, service)
			if !file.Generate {
				continue
			}
			problems = append(problems, found...)
			for _, handler := range service.Handlers {
				handler.Event.Receivers = append(handler.Event.Receivers, service)
			}
		}
	}
	return problems
}

// serviceReader finds events by the message that has their annotation, or by their payload.
type serviceReader struct {
	byMessage, byPayload map[*protogen.Message]*Event
}

func (r serviceReader) read(source *protogen.Service) (*Service, Problems) {
	service := &Service{Service: source, InterfaceName: source.GoName + "EventHandler"}
	service.RegisterName = "Register" + service.InterfaceName
	var problems Problems
	receivedBy := map[*Event]*protogen.Method{}
	for _, method := range source.Methods {
		problems = append(problems, checkSignature(method)...)
		at, name, input := PositionOf(method.Desc), method.Desc.Name(), method.Input.Desc.FullName()
		event := r.byMessage[method.Input]
		switch wrapper, first := r.byPayload[method.Input], receivedBy[event]; {
		case event == nil && wrapper != nil:
			problems.add(at, "method %s takes %s, which is the payload of an event and not an event itself; take %s instead",
				name, input, wrapper.Message.Desc.FullName())
		case event == nil:
			problems.add(at, "method %s takes %s, which is not an event; give that message the option (cloudevents.event), "+
				"or move the method to a service without (cloudevents.consumer)", name, input)
		case first != nil:
			problems.add(at, "method %s takes %s, as method %s (%v) does, "+
				"but an event has one handler in a service; remove one of the methods",
				name, input, first.Desc.Name(), PositionOf(first.Desc))
		default:
			receivedBy[event] = method
			service.Handlers = append(service.Handlers, Handler{method, event})
		}
	}
	return service, problems
}

func checkSignature(method *protogen.Method) Problems {
	var problems Problems
	at, name := PositionOf(method.Desc), method.Desc.Name()
	if method.Desc.IsStreamingClient() || method.Desc.IsStreamingServer() {
		problems.add(at, "method %s streams, but a handler is called once for each event; remove the word stream", name)
	}
	// Any message without fields is allowed, since buf's lint rules want one response type for each method.
	if len(method.Output.Fields) > 0 {
		problems.add(at, "method %s returns %s, but nothing would receive that result; return google.protobuf.Empty",
			name, method.Output.Desc.FullName())
	}
	return problems
}

// checkMethodNames finds methods of a service whose names differ in the schema and not in Go.
func checkMethodNames(service *Service) Problems {
	var problems Problems
	taken := map[string]*protogen.Method{}
	for _, method := range service.Methods {
		if first := taken[method.GoName]; first != nil {
			problems.add(PositionOf(method.Desc), "method %s has the Go name %s, as method %s does; rename one of them",
				method.Desc.Name(), method.GoName, first.Desc.Name())
		}
		taken[method.GoName] = method
	}
	return problems
}
