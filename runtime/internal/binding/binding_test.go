package binding_test

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/binding"
)

// The HTTP binding is tested through package cehttp.

type headers = map[string]string

const envelope = `{"specversion":"1.0","id":"i","source":"s","type":"t"}`

func event(subject, contentType string, data []byte) *runtime.Event {
	return &runtime.Event{Data: data, Attributes: runtime.Attributes{
		SpecVersion: "1.0", ID: "i", Source: "s", Type: "t", Subject: subject, DataContentType: contentType,
	}}
}

func binary(prefix string, more headers) headers {
	all := headers{prefix + "specversion": "1.0", prefix + "id": "i", prefix + "source": "s", prefix + "type": "t"}
	maps.Copy(all, more)
	return all
}

func TestBrokerMessages(t *testing.T) {
	natsStructured := headers{"Content-Type": "application/cloudevents+json"}
	for _, c := range []struct {
		name     string
		protocol *binding.Protocol
		options  binding.WriteOptions
		e        *runtime.Event
		want     headers
	}{
		{"NATS", binding.NATS, binding.WriteOptions{}, event("", "a/b", []byte("x")), binary("ce-", headers{"ce-datacontenttype": "a/b"})},
		{"NATS without a payload", binding.NATS, binding.WriteOptions{}, event("", "", nil), binary("ce-", nil)},
		{"NATS with an empty payload", binding.NATS, binding.WriteOptions{}, event("", "", []byte{}), natsStructured},
		{"NATS avoids coding", binding.NATS, binding.WriteOptions{}, event("", "text/plain; charset=utf-8", []byte("x")), natsStructured},
		{"NATS codes", binding.NATS, binding.WriteOptions{Binary: true}, event("é %", "", nil), binary("ce-", headers{"ce-subject": "%C3%A9%20%25"})},
		{"Kafka", binding.Kafka, binding.WriteOptions{}, event(`"é %41"`, "a/b", []byte("x")), binary("ce_", headers{"ce_subject": `"é %41"`, "content-type": "a/b"})},
		{"Kafka with an empty payload", binding.Kafka, binding.WriteOptions{}, event("", "", []byte{}), binary("ce_", nil)},
		{"Kafka avoids a tombstone", binding.Kafka, binding.WriteOptions{}, event("", "", nil), headers{"content-type": "application/cloudevents+json"}},
		{"Kafka tombstone on request", binding.Kafka, binding.WriteOptions{Binary: true}, event("", "", nil), binary("ce_", nil)},
	} {
		got := headers{}
		body, err := c.protocol.Write(c.e, c.options, func(name, value string) { got[name] = value })
		if err != nil || !maps.Equal(got, c.want) {
			t.Errorf("%s: wrote %v (%v)", c.name, got, err)
		}
		if read, err := c.protocol.Read(maps.All(got), body); err != nil || read.String() != c.e.String() {
			t.Errorf("%s: read %v (%v)", c.name, read, err)
		}
	}
}

func TestBrokerModeSelection(t *testing.T) {
	for _, c := range []struct {
		name          string
		protocol      *binding.Protocol
		headers       headers
		body, outcome string
	}{
		{"NATS without headers", binding.NATS, nil, envelope, `id="i"`},
		{"NATS with a plain content type", binding.NATS, headers{"Content-Type": "application/json"}, envelope, `id="i"`},
		{"NATS prefers ce-datacontenttype", binding.NATS, binary("CE-", headers{"Content-Type": "a/b", "ce-datacontenttype": "a/c"}), "", `"a/c"`},
		{"Kafka without headers", binding.Kafka, nil, envelope, `id="i"`},
		{"Kafka with a plain content type", binding.Kafka, headers{"content-type": "application/json"}, envelope, "invalid event: specversion"},
		{"a batch", binding.Kafka, headers{"content-type": "application/cloudevents-batch+json"}, "[]", "invalid event: unsupported content type"},
	} {
		e, err := c.protocol.Read(maps.All(c.headers), []byte(c.body))
		var outcome string
		if invalid, ok := errors.AsType[*runtime.InvalidEventError](err); ok && invalid.Received {
			outcome = err.Error()
		} else if err == nil {
			outcome = e.String()
		}
		if !strings.Contains(outcome, c.outcome) {
			t.Errorf("%s: got %v, %v", c.name, e, err)
		}
	}
}
