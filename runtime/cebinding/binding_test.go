package cebinding_test

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
)

// The HTTP binding is tested through package cehttp.

var (
	nats = cebinding.NewProtocol(cebinding.Settings{
		Prefix: "ce-", ContentTypeHeader: "Content-Type", PrefixedContentType: true, PercentCoded: true,
	})
	kafka = cebinding.NewProtocol(cebinding.Settings{Prefix: "ce_", ContentTypeHeader: "content-type", Tombstones: true})
)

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
		protocol *cebinding.Protocol
		options  cebinding.WriteOptions
		e        *runtime.Event
		want     headers
	}{
		{"NATS", nats, cebinding.WriteOptions{}, event("", "a/b", []byte("x")), binary("ce-", headers{"ce-datacontenttype": "a/b"})},
		{"NATS without a payload", nats, cebinding.WriteOptions{}, event("", "", nil), binary("ce-", nil)},
		{"NATS with an empty payload", nats, cebinding.WriteOptions{}, event("", "", []byte{}), natsStructured},
		{"NATS avoids coding", nats, cebinding.WriteOptions{}, event("", "text/plain; charset=utf-8", []byte("x")), natsStructured},
		{"NATS codes", nats, cebinding.WriteOptions{Binary: true}, event("é %", "", nil), binary("ce-", headers{"ce-subject": "%C3%A9%20%25"})},
		{"Kafka", kafka, cebinding.WriteOptions{}, event(`"é %41"`, "a/b", []byte("x")), binary("ce_", headers{"ce_subject": `"é %41"`, "content-type": "a/b"})},
		{"Kafka with an empty payload", kafka, cebinding.WriteOptions{}, event("", "", []byte{}), binary("ce_", nil)},
		{"Kafka avoids a tombstone", kafka, cebinding.WriteOptions{}, event("", "", nil), headers{"content-type": "application/cloudevents+json"}},
		{"Kafka tombstone on request", kafka, cebinding.WriteOptions{Binary: true}, event("", "", nil), binary("ce_", nil)},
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
		protocol      *cebinding.Protocol
		headers       headers
		body, outcome string
	}{
		{"NATS without headers", nats, nil, envelope, `id="i"`},
		{"NATS with a plain content type", nats, headers{"Content-Type": "application/json"}, envelope, `id="i"`},
		{"NATS prefers ce-datacontenttype", nats, binary("CE-", headers{"Content-Type": "a/b", "ce-datacontenttype": "a/c"}), "", `"a/c"`},
		{"Kafka without headers", kafka, nil, envelope, `id="i"`},
		{"Kafka with a plain content type", kafka, headers{"content-type": "application/json"}, envelope, `id="i"`},
		{"Kafka without an event", kafka, nil, "text", "invalid event: specversion: there is no ce_specversion header"},
		{"a batch", kafka, headers{"content-type": "application/cloudevents-batch+json"}, "[]", "invalid event: unsupported content type"},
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

func TestManyExtensionNamesAtOnce(t *testing.T) {
	protocol := cebinding.NewProtocol(cebinding.Settings{Prefix: "x-", ContentTypeHeader: "type"})
	var senders sync.WaitGroup
	for sender := range 4 {
		senders.Go(func() {
			for i := range 100 {
				name, e, written := fmt.Sprintf("n%dof%d", i, sender), event("", "", []byte("x")), headers{}
				runtime.WithExtension(name, "v")(&e.Attributes)
				body, err := protocol.Write(e, cebinding.WriteOptions{}, func(name, value string) { written[name] = value })
				if err != nil || written["x-"+name] != "v" {
					t.Errorf("wrote %v (%v)", written, err)
				}
				if read, err := protocol.Read(maps.All(written), body); err != nil || read.String() != e.String() {
					t.Errorf("%v was read as %v (%v)", e, read, err)
				}
			}
		})
	}
	senders.Wait()
}
