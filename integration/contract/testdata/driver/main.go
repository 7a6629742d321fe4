// Command driver runs the code generated for both versions of every case. It prints
// a report, and then receives events of the new version until its input ends.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"reflect"
	"strings"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
)

const (
	exchanged = 600
	sampled   = 120
)

// version is the generated API of one version of a case.
type version struct {
	// name begins the event types of the case that the code was generated for.
	name    string
	payload protoreflect.MessageType
	encode  func(proto.Message, runtime.Encoding) (*runtime.Event, error)
	receive func(*runtime.Mux, func(proto.Message))
}

// bind goes by reflection, as a generic function would be compiled once for each event.
func bind(name string, payload proto.Message, construct, receive any) version {
	return version{
		name:    name,
		payload: payload.ProtoReflect().Type(),
		encode: func(data proto.Message, encoding runtime.Encoding) (*runtime.Event, error) {
			args := []reflect.Value{reflect.ValueOf(data)}
			for len(args) < reflect.TypeOf(construct).NumIn()-1 {
				args = append(args, reflect.ValueOf("a required extension"))
			}
			args = append(args, reflect.ValueOf(runtime.WithEncoding(encoding)), reflect.ValueOf(runtime.WithSource("/driver")))
			return reflect.ValueOf(construct).Call(args)[0].Interface().(interface {
				Encode() (*runtime.Event, error)
			}).Encode()
		},
		receive: func(mux *runtime.Mux, got func(proto.Message)) {
			handle := reflect.MakeFunc(reflect.TypeOf(receive).In(1), func(args []reflect.Value) []reflect.Value {
				got(args[1].Elem().FieldByName("Data").Interface().(proto.Message))
				return []reflect.Value{reflect.Zero(reflect.TypeFor[error]())}
			})
			reflect.ValueOf(receive).Call([]reflect.Value{reflect.ValueOf(mux), handle})
		},
	}
}

// outcome is what became of one case.
type outcome struct {
	// Sent counts the events that each version could send, and Harm has the first that the other refused or misread.
	Sent    [2]int
	Harm    [2]string
	Samples []sample
}

// sample is an event of the new version, and the rules that it breaks.
type sample struct {
	Event  *runtime.Event
	Broken []string
}

func main() {
	mux := runtime.NewMux()
	outcomes := make([]outcome, len(cases))
	for i, versions := range cases {
		for side, sender := range versions {
			outcomes[i].Sent[side], outcomes[i].Harm[side] = exchange(sender, versions[1-side])
		}
		outcomes[i].Samples = samples(versions[1])
		versions[1].receive(mux, func(proto.Message) {})
	}
	server := httptest.NewServer(cehttp.NewHandler(mux))
	defer server.Close()
	if err := json.NewEncoder(os.Stdout).Encode(map[string]any{"URL": server.URL, "Outcomes": outcomes}); err != nil {
		log.Fatal(err)
	}
	io.Copy(io.Discard, os.Stdin)
}

func payloads(v version, count int) []proto.Message {
	r := rand.New(rand.NewPCG(1, 2))
	all := make([]proto.Message, count)
	for i := range all {
		all[i] = v.payload.New().Interface()
		randomize(r, all[i].ProtoReflect(), 0)
	}
	return all
}

func exchange(sender, receiver version) (sent int, harm string) {
	var received proto.Message
	mux := runtime.NewMux()
	receiver.receive(mux, func(data proto.Message) { received = data })
	for _, payload := range payloads(sender, exchanged) {
		for _, encoding := range []runtime.Encoding{runtime.EncodingJSON, runtime.EncodingProtobuf} {
			e, err := sender.encode(payload, encoding)
			if err != nil {
				continue
			}
			sent++
			e.Type = strings.Replace(e.Type, sender.name, receiver.name, 1)
			if err := mux.Handle(context.Background(), e); err != nil {
				return sent, fmt.Sprintf("%v: %v", e, err)
			}
			if !sameMessage(payload.ProtoReflect(), received.ProtoReflect()) {
				return sent, fmt.Sprintf("%v: read as {%v}", e, received)
			}
			if field := skippedByProtojson(e, received.ProtoReflect()); field != nil {
				return sent, fmt.Sprintf("%v: protojson does not find %s", e, field.Name())
			}
		}
	}
	return sent, ""
}

// skippedByProtojson returns a field that our receiver found only because it matches JSON keys loosely.
// Receivers in other languages do not, so such a change still breaks the contract.
func skippedByProtojson(e *runtime.Event, received protoreflect.Message) protoreflect.FieldDescriptor {
	strict := received.New()
	if e.DataContentType != string(runtime.EncodingJSON) ||
		(protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(e.Data, strict.Interface()) != nil {
		return nil
	}
	for field := range received.Range {
		// protojson also drops enum names that it does not know, which is harmless.
		holdsEnum := field.Enum() != nil || field.IsMap() && field.MapValue().Enum() != nil
		if !strict.Has(field) && !holdsEnum {
			return field
		}
	}
	return nil
}

// sameMessage reports whether each field that the receiver has, by name or else by number, holds what was sent.
func sameMessage(sent, read protoreflect.Message) bool {
	for i := range sent.Descriptor().Fields().Len() {
		field := sent.Descriptor().Fields().Get(i)
		other := read.Descriptor().Fields().ByName(field.Name())
		if other == nil {
			other = read.Descriptor().Fields().ByNumber(field.Number())
		}
		if other != nil && !sameValue(field, other, sent.Get(field), read.Get(other)) {
			return false
		}
	}
	return true
}

func sameValue(field, other protoreflect.FieldDescriptor, sent, read protoreflect.Value) bool {
	same := true
	switch value := sent.Interface().(type) {
	case protoreflect.Message:
		message, ok := read.Interface().(protoreflect.Message)
		return ok && value.IsValid() == message.IsValid() && (!value.IsValid() || sameMessage(value, message))
	case protoreflect.List:
		same = other.IsList() && value.Len() == read.List().Len()
		for i := 0; same && i < value.Len(); i++ {
			same = sameValue(field, other, value.Get(i), read.List().Get(i))
		}
	case protoreflect.Map:
		same = other.IsMap() && field.MapKey().Kind() == other.MapKey().Kind() && value.Len() == read.Map().Len()
		for key, entry := range value.Range {
			same = same && read.Map().Has(key) && sameValue(field.MapValue(), other.MapValue(), entry, read.Map().Get(key))
		}
	case protoreflect.EnumNumber:
		known := other.Enum().Values()
		if named := field.Enum().Values().ByNumber(value); named != nil && known.ByName(named.Name()) != nil {
			value = known.ByName(named.Name()).Number()
		}
		return read.Enum() == value || known.ByNumber(value) == nil && known.ByNumber(read.Enum()) == nil
	default:
		return sent.String() == read.String()
	}
	return same
}

// samples returns events as they are sent, and others with a payload that could not be.
func samples(v version) []sample {
	var all []sample
	var envelope *runtime.Event
	seen := map[string]bool{}
	candidates := payloads(v, exchanged)
	for _, payload := range candidates {
		for _, encoding := range []runtime.Encoding{runtime.EncodingProtobuf, runtime.EncodingJSON} {
			e, err := v.encode(payload, encoding)
			if err == nil && !seen[string(e.Data)] && len(all) < sampled && (encoding == runtime.EncodingJSON || len(all) < 4) {
				all, envelope, seen[string(e.Data)] = append(all, sample{Event: e}), e, true
			}
		}
	}
	for _, payload := range candidates {
		failure, broken := errors.AsType[*protovalidate.ValidationError](protovalidate.Validate(payload))
		data, err := protojson.Marshal(payload)
		if !broken || err != nil || envelope == nil || seen[string(data)] || len(all) >= 2*sampled {
			continue
		}
		s := sample{Event: &runtime.Event{Attributes: envelope.Attributes, Data: data}}
		s.Event.DataContentType, seen[string(data)] = string(runtime.EncodingJSON), true
		for _, violation := range failure.Violations {
			s.Broken = append(s.Broken, violation.Proto.GetRuleId())
		}
		all = append(all, s)
	}
	return all
}
