package sdks_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"testing"

	legacy "github.com/cloudevents/sdk-go"
	"github.com/cloudevents/sdk-go/pkg/cloudevents/transport"
	legacyhttp "github.com/cloudevents/sdk-go/pkg/cloudevents/transport/http"
	"github.com/cloudevents/sdk-go/pkg/cloudevents/types"
)

// TestGoV1 is about the last SDK that speaks 0.2.
func TestGoV1(t *testing.T) {
	read := make(chan description, len(ids))
	receiver, err := legacy.NewHTTPTransport()
	if err != nil {
		t.Fatal(err)
	}
	receiver.SetReceiver(transport.ReceiveFunc(func(_ context.Context, e legacy.Event, _ *legacy.EventResponse) error {
		read <- describeLegacy(e)
		return nil
	}))
	server := httptest.NewServer(receiver)
	defer server.Close()
	exchangeAll(t, peer{url: server.URL, read: read, send: sendWithLegacySDK, exchanges: []string{"0.2/binary", "0.2/structured"}})
}

func TestGoV1EventWithoutContentType(t *testing.T) {
	url, received := typedReceiver(t)
	e := legacy.Event{
		Context: legacy.EventContextV02{ID: "11111", Type: "com.cloudevents.ts.test", Source: *types.ParseURLRef("xxx")}.AsV02(),
		Data:    map[string]any{"serial": parcel.GetSerial(), "city": parcel.GetCity()},
	}
	if err := sendLegacy(url, legacy.HTTPBinaryV02, e); err != nil {
		t.Fatal(err)
	}
	got := next(t, received)
	if got.ID != "11111" || got.Source != "xxx" || got.SpecVersion != "0.2" || got.DataContentType != "" ||
		got.Data.GetSerial() != parcel.GetSerial() || got.Data.GetCity() != parcel.GetCity() {
		t.Errorf("received %v", got.Raw())
	}
}

func describeLegacy(e legacy.Event) description {
	attributes := map[string]string{
		"specversion": e.SpecVersion(), "id": e.ID(), "source": e.Source(), "type": e.Type(),
		"time": types.FormatTime(e.Time()), "datacontenttype": e.DataContentType(), "schemaurl": e.DataSchema(),
	}
	for name, value := range e.Extensions() {
		attributes[name] = fmt.Sprint(value)
	}
	data, _ := e.Data.([]byte)
	if e.DataContentType() != legacy.ApplicationJSON {
		// The SDK leaves the base64 of structured mode to its users, in both directions.
		var decoded []byte
		if json.Unmarshal(data, &decoded) == nil {
			data = decoded
		}
	}
	return description{attributes, data}
}

func sendWithLegacySDK(target, mode string, descriptions []description) error {
	encoding := map[string]legacyhttp.Encoding{"binary": legacy.HTTPBinaryV02, "structured": legacy.HTTPStructuredV02}[mode]
	for _, d := range descriptions {
		e := legacy.NewEvent(legacy.VersionV02)
		e.SetID(d.Attributes["id"])
		e.SetSource(d.Attributes["source"])
		e.SetType(d.Attributes["type"])
		e.SetSubject(d.Attributes["subject"])
		e.SetTime(scannedAt)
		e.SetDataSchema(d.Attributes["schemaurl"])
		e.SetDataContentType(d.Attributes["datacontenttype"])
		e.SetExtension("partitionkey", d.Attributes["partitionkey"])
		e.SetExtension("lane", -7)
		e.SetExtension("fragile", true)
		e.Data, e.DataEncoded = d.Data, true
		if mode == "structured" && e.DataContentType() != legacy.ApplicationJSON {
			e.Data, _ = json.Marshal(d.Data)
		}
		if err := sendLegacy(target, encoding, e); err != nil {
			return err
		}
	}
	return nil
}

func sendLegacy(target string, encoding legacyhttp.Encoding, e legacy.Event) error {
	sender, err := legacy.NewHTTPTransport(legacy.WithTarget(target), legacy.WithEncoding(encoding))
	if err != nil {
		return err
	}
	client, err := legacy.NewClient(sender)
	if err != nil {
		return err
	}
	_, _, err = client.Send(context.Background(), e)
	return err
}
