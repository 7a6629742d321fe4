package sdks_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	protobufformat "github.com/cloudevents/sdk-go/binding/format/protobuf/v2"
	cloudevents "github.com/cloudevents/sdk-go/v2"
	"github.com/cloudevents/sdk-go/v2/binding"
	"github.com/cloudevents/sdk-go/v2/binding/spec"
	sdkhttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	"github.com/cloudevents/sdk-go/v2/types"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// This program also links sdk-go's io.cloudevents.v1.CloudEvent, so it starts
// only if the runtime registers no message of that name.
func TestGo(t *testing.T) {
	read := make(chan description, len(ids))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		events, err := readWithSDK(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
		for _, e := range events {
			read <- describe(e)
		}
	}))
	defer server.Close()
	exchangeAll(t, peer{
		url: server.URL, read: read, send: sendWithSDK,
		exchanges: []string{"1.0/binary", "1.0/structured", "1.0/protobuf", "1.0/batch", "0.3/binary", "0.3/structured", "0.3/batch"},
		cannot: func(c exchange) string {
			if c.mode == "protobuf" && c.encoding == runtime.EncodingJSON && !c.fromPeer {
				return "sdk-go quotes JSON in text_data a second time"
			}
			return ""
		},
	})
}

func readWithSDK(r *http.Request) ([]cloudevents.Event, error) {
	if sdkhttp.IsHTTPBatch(r.Header) {
		return sdkhttp.NewEventsFromHTTPRequest(r)
	}
	e, err := sdkhttp.NewEventFromHTTPRequest(r)
	if err != nil {
		return nil, err
	}
	return []cloudevents.Event{*e}, e.Validate()
}

func describe(e cloudevents.Event) description {
	attributes := map[string]string{}
	for _, attribute := range spec.VS.Version(e.SpecVersion()).Attributes() {
		if value := attribute.Get(e.Context); value != nil {
			attributes[attribute.Name()], _ = types.Format(value)
		}
	}
	for name, value := range e.Extensions() {
		attributes[name], _ = types.Format(value)
	}
	return description{attributes, e.Data()}
}

func build(d description, mode string) (cloudevents.Event, error) {
	version := spec.VS.Version(d.Attributes["specversion"])
	e := cloudevents.Event{Context: version.NewContext(), DataEncoded: d.Data}
	e.DataBase64 = d.Attributes["datacontenttype"] != string(runtime.EncodingJSON)
	for name, value := range d.Attributes {
		if err := version.SetAttribute(e.Context, name, value); err != nil {
			return e, err
		}
	}
	if e.DataBase64 && e.SpecVersion() == cloudevents.VersionV03 && mode != "binary" {
		e.SetDataContentEncoding(cloudevents.Base64)
	}
	return e, nil
}

func sendWithSDK(target, mode string, descriptions []description) error {
	ctx := context.Background()
	var events []cloudevents.Event
	for _, d := range descriptions {
		e, err := build(d, mode)
		if err != nil {
			return err
		}
		events = append(events, e)
	}
	switch mode {
	case "batch":
		return sendBatchWithSDK(ctx, target, events)
	case "structured":
		ctx = binding.WithForceStructured(ctx)
	case "protobuf":
		ctx = binding.UseFormatForEvent(binding.WithForceStructured(ctx), protobufformat.Protobuf)
	}
	client, err := cloudevents.NewClientHTTP(cloudevents.WithTarget(target))
	if err != nil {
		return err
	}
	for _, e := range events {
		if result := client.Send(ctx, e); !cloudevents.IsACK(result) {
			return result
		}
	}
	return nil
}

func sendBatchWithSDK(ctx context.Context, target string, events []cloudevents.Event) error {
	request, err := sdkhttp.NewHTTPRequestFromEvents(ctx, target, events)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusNoContent {
		return fmt.Errorf("the batch got %s", response.Status)
	}
	return nil
}
