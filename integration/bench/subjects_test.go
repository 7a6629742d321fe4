package bench_test

import (
	"fmt"
	"testing"
	"time"

	"buf.build/go/protovalidate"
	"github.com/cloudevents/sdk-go/v2/event"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/bench/benchpb"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/codec"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cetest"
)

type payload = proto.Message

// peerPayload is a message of package benchpb, with the methods that the peers' plugins add.
type peerPayload interface {
	proto.Message
	MarshalVT() ([]byte, error)
	UnmarshalVT([]byte) error
	Validate() error
}

// subject is one payload, and our generated code for it.
type subject struct {
	name      string
	eventType string
	payload   payload
	empty     func() payload
	// describe gives sdk-go's event the attributes that ours has from the schema.
	describe func(*event.Event)

	encode    func(...runtime.EventOption) (*runtime.Event, error)
	decode    func(*runtime.Event) error
	marshal   func() ([]byte, error)
	unmarshal func([]byte) error
	rules     ceimpl.Validator
}

func (s subject) validate() error { return s.rules.Validate(s.payload) }

func newSubject[T any, M interface {
	*T
	proto.Message
	GetId() string
}, E cetest.Event](
	name string, data M, eventType string,
	construct func(M, ...runtime.EventOption) E, decode func(*runtime.Event, ...runtime.DecodeOption) (E, error),
) subject {
	payloads := new(codec.Codec)
	return subject{
		name: name, eventType: eventType, payload: data,
		empty: func() payload { return M(new(T)) },
		describe: func(e *event.Event) {
			e.SetSource("/bench")
			e.SetSubject(data.GetId())
			e.SetTime(time.Now())
		},
		encode: func(opts ...runtime.EventOption) (*runtime.Event, error) { return construct(data, opts...).Encode() },
		decode: func(e *runtime.Event) error {
			_, err := decode(e)
			return err
		},
		marshal: func() ([]byte, error) { return payloads.EncodeJSON(data) },
		unmarshal: func(text []byte) error {
			_, err := payloads.DecodeJSON(text, M(new(T)), codec.DecodeOptions{})
			return err
		},
	}
}

const small, medium, large = 250, 1000, 50_000

func label(size int) string {
	if size < 1000 {
		return fmt.Sprintf("%dB", size)
	}
	return fmt.Sprintf("%dKB", size/1000)
}

// subjects returns the three schemas at each size.
func subjects(sizes ...int) []subject {
	var all []subject
	for _, size := range sizes {
		text := newSubject("text-"+label(size), benchpb.SampleTicket(size),
			benchpb.TicketEventType, benchpb.NewTicketEvent, benchpb.DecodeTicketEvent)
		numbers := newSubject("numbers-"+label(size), benchpb.SampleTelemetry(size),
			benchpb.TelemetryEventType, benchpb.NewTelemetryEvent, benchpb.DecodeTelemetryEvent)
		nested := newSubject("nested-"+label(size), benchpb.SampleRollout(size),
			benchpb.RolloutEventType, benchpb.NewRolloutEvent, benchpb.DecodeRolloutEvent)
		text.rules, numbers.rules, nested.rules = benchpb.TicketSpec.Rules, benchpb.TelemetrySpec.Rules, benchpb.RolloutSpec.Rules
		all = append(all, text, numbers, nested)
	}
	return all
}

// measure times one implementation of a piece of work, which has to succeed.
func measure(b *testing.B, name, implementation string, work func() error) {
	b.Run(name+"/"+implementation, func(b *testing.B) {
		b.ReportAllocs()
		if err := work(); err != nil { // Also lets both sides prepare their caches.
			b.Fatal(err)
		}
		for b.Loop() {
			if err := work(); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// TestSamples keeps the benchmarks honest: the payloads have about their stated size, and every stack accepts them.
func TestSamples(t *testing.T) {
	for _, size := range []int{small, medium, large} {
		for _, s := range jsonSubjects(size) {
			e, err := s.encode()
			if err != nil {
				t.Fatal(err)
			}
			if len(e.Data) < size*3/4 || len(e.Data) > size*5/4 {
				t.Errorf("%s has %d bytes", s.name, len(e.Data))
			}
			if got := s.empty(); protojson.Unmarshal(e.Data, got) != nil || !proto.Equal(got, s.payload) {
				t.Errorf("%s reads back as %v", s.name, got)
			}
		}
		for _, s := range subjects(size) {
			for _, err := range []error{s.validate(), protovalidate.Validate(s.payload), generatedStack.validate(s.payload)} {
				if err != nil {
					t.Errorf("%s: %v", s.name, err)
				}
			}
		}
	}
}
