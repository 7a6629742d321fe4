package producers

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	_ "time/tzdata" // The zone names must not depend on the machine.

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cehttp"
)

// This file tries each departure from the specification in every place where it can occur.

const (
	orderType  = "com.example.order.placed"
	orderJSON  = `{"orderId":"o-1","totalCents":1250}`
	orderProto = "\x0a\x03o-1\x10\xe2\x09"
	frame      = "\x00\x00\x00\x00\x2a"
)

var nats = cebinding.NewProtocol(cebinding.Settings{
	Prefix: "ce-", ContentTypeHeader: "Content-Type", PrefixedContentType: true, PercentCoded: true,
})

// attributes maps names to values. In an order, a value is a string, or a json.RawMessage for any other JSON.
type attributes = map[string]any

type raw = json.RawMessage

// order is an Order event before it is put into a message.
type order struct {
	attributes        attributes
	contentType, data string
}

func newOrder(version string, changes attributes) order {
	o := order{attributes{"specversion": version, "id": "e-1", "source": "/shop", "type": orderType}, "application/json", orderJSON}
	maps.Copy(o.attributes, changes)
	return o
}

func (o order) headers(prefix, contentTypeHeader string) map[string]string {
	headers := map[string]string{}
	for name, value := range o.attributes {
		headers[prefix+name] = fmt.Sprintf("%s", value)
	}
	if o.contentType != "" {
		headers[contentTypeHeader] = o.contentType
	}
	return headers
}

// springHeaders are Kafka headers as Spring's mapper writes them: every value but a plain string is JSON.
func (o order) springHeaders() map[string]string {
	headers := o.headers("ce-", "contentType")
	for name, value := range o.attributes {
		headers["ce-"+name] = string(must(json.Marshal(value)))
	}
	if o.contentType != "" {
		headers["contentType"] = string(must(json.Marshal(o.contentType)))
	}
	return headers
}

func (o order) json() string {
	members := maps.Clone(o.attributes)
	if o.contentType != "" {
		members["datacontenttype"] = o.contentType
	}
	switch {
	case !json.Valid([]byte(o.data)):
		members["data_base64"] = []byte(o.data)
	case strings.Contains(o.contentType, "json") || o.contentType == "":
		members["data"] = raw(o.data)
	default:
		members["data"] = o.data
	}
	return string(must(json.Marshal(members)))
}

// protobuf returns o in the protobuf event format, with every attribute as a string.
func (o order) protobuf() string {
	required := map[string]protowire.Number{"id": 1, "source": 2, "specversion": 3, "type": 4}
	const attributesField, binaryDataField, keyField, valueField, stringField = 5, 6, 1, 2, 3
	event := field(binaryDataField, o.data)
	for name, value := range o.headers("", "datacontenttype") {
		if number, ok := required[name]; ok {
			event += field(number, value)
		} else {
			event += field(attributesField, field(keyField, name)+field(valueField, field(stringField, value)))
		}
	}
	return event
}

func field(number protowire.Number, content string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), content))
}

// message is what a transport receives. Without a protocol it is an HTTP request.
type message struct {
	protocol *cebinding.Protocol
	headers  map[string]string
	body     string
}

func contentType(value string) map[string]string { return map[string]string{"content-type": value} }

// messages returns o in every mode and format, on every kind of transport.
func (o order) messages() map[string]message {
	protobuf := o.protobuf()
	return map[string]message{
		"HTTP binary":          {nil, o.headers("ce-", "content-type"), o.data},
		"HTTP structured":      {nil, contentType("application/cloudevents+json"), o.json()},
		"HTTP plain JSON":      {nil, contentType("Application/JSON; charset=UTF-8"), "\ufeff" + o.json() + "\r\n"},
		"HTTP batch":           {nil, contentType("application/cloudevents-batch+json"), "[" + o.json() + "]"},
		"HTTP plain array":     {nil, contentType("application/json"), "[" + o.json() + "]"},
		"HTTP protobuf":        {nil, contentType("application/cloudevents+protobuf"), protobuf},
		"HTTP protobuf batch":  {nil, contentType("application/cloudevents-batch+protobuf"), field(1, protobuf)},
		"Kafka binary":         {kafka, o.headers("ce_", "content-type"), o.data},
		"Kafka Spring":         {kafka, o.springHeaders(), o.data},
		"Kafka Spring JSON":    {kafka, map[string]string{"contentType": `"application/cloudevents+json"`}, o.json()},
		"Kafka no headers":     {kafka, nil, o.json()},
		"Kafka plain JSON":     {kafka, contentType("application/json"), o.json()},
		"Kafka framed":         {kafka, contentType("application/cloudevents+json"), frame + o.json()},
		"Kafka framed, bare":   {kafka, nil, frame + o.json()},
		"Kafka framed, proto":  {kafka, contentType("application/cloudevents+protobuf"), frame + "\x00" + protobuf},
		"NATS binary":          {nats, o.headers("ce-", "ce-datacontenttype"), o.data},
		"NATS binary, as HTTP": {nats, o.headers("Ce-", "Content-Type"), o.data},
		"NATS no headers":      {nats, nil, o.json()},
	}
}

// receive passes m to a typed handler, and returns the event that the handler got.
func (m message) receive(t *testing.T) (typedEvent, error) {
	handled := make(chan typedEvent, 1)
	mux := newMux(handled)
	if m.protocol != nil {
		e, err := m.protocol.Read(maps.All(m.headers), []byte(m.body))
		if err == nil {
			err = mux.Handle(t.Context(), e)
		}
		if err != nil {
			return nil, err
		}
		return <-handled, nil
	}
	request := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(m.body))
	for name, value := range m.headers {
		request.Header.Add(name, value)
	}
	response := httptest.NewRecorder()
	cehttp.NewHandler(mux).ServeHTTP(response, request)
	if response.Code != http.StatusNoContent {
		return nil, fmt.Errorf("status %d: %s", response.Code, bytes.TrimSpace(response.Body.Bytes()))
	}
	return <-handled, nil
}

// check receives m, compares the attributes in want and the payload, and forwards the event to sdk-go.
func (m message) check(t *testing.T, want map[string]string) {
	e, err := m.receive(t)
	if err != nil {
		t.Fatal(err)
	}
	var c producerCase
	c.Expect.Data = raw(orderJSON)
	c.checkPayload(t, "on arrival", e)
	for name, value := range want {
		if got := attribute(e.Raw(), name); got != value {
			t.Errorf("%s is %q, want %q", name, got, value)
		}
	}
	c.checkForwarding(t, e)
}

func checkEverywhere(t *testing.T, name string, o order, want map[string]string) {
	for place, m := range o.messages() {
		t.Run(name+"/"+place, func(t *testing.T) { m.check(t, want) })
	}
}

func TestTextIsKept(t *testing.T) {
	for name, values := range map[string][]any{
		"source": {
			"Order Service", "/a/{id}/[0]", "订单服务", `C:\inbox\a`, "100%", "http://[::1", "://", "a#b#c", "1:2", "http://a b/",
			"http://host:port/", "a|b^c", "//storage.googleapis.com/b/50%off", "arn:aws:s3:::b", "http://a%zz/", "/a%20b", raw("7"),
		},
		"dataschema": {
			"#", "#1.0", "1.0", "v 1", "/schemas/order", "schéma", "https://example.com/{name}", "%", "http://host:port/", raw("2"),
		},
		"id":      {raw("42"), raw("9007199254740993"), raw("-1"), raw("1.50"), raw("1e3"), raw("0"), "a b", "name:db;lsn:1", "100%"},
		"subject": {raw("42"), "é ü", `say "hi"`, "50%ad", "%ff%fe", "%00", "a%0Ab", `a\b`},
		"route": {
			raw(`{"a":[1,"x"]}`), raw(`[]`), raw(`{}`), raw(`["a"]`),
			raw("0.75"), raw("1e400"), raw("-2147483649"), raw("18446744073709551615"),
		},
		"dock-door": {"7"},
		"dock_door": {"7", raw("true")},
		"x.y":       {"z"},
		"_":         {"z"},
		"9lives":    {"z"},
		// Without their punctuation, these are names that the specification reserves.
		"spec-version": {"9"},
		"t_i_m_e":      {"soon"},
		"da-ta":        {"z"},
	} {
		for _, value := range values {
			text := fmt.Sprintf("%s", value)
			checkEverywhere(t, name+"="+text, newOrder("1.0", attributes{name: value}), map[string]string{name: text})
		}
	}
}

func TestLineBreaksAreKept(t *testing.T) {
	for _, name := range []string{"note", "subject", "source", "id"} {
		for _, text := range []string{"a\nb", "a\r\n\tb\n"} {
			checkEverywhere(t, name, newOrder("1.0", attributes{name: text}), map[string]string{name: text})
		}
	}
}

func TestTimes(t *testing.T) {
	for want, spellings := range map[string][]any{
		"2026-03-01T09:30:00.146Z": {
			"1772357400146", raw("1772357400146"), raw("1.772357400146E12"), raw("1772357400146.0"), "2026-03-01T09:30:00.146UTC",
			"2026-03-01T09:30:00.146Z[UTC]", "2026-03-01T09:30:00.146Z[GMT]", "2026-03-01T09:30:00.146Z[Etc/UTC]",
			"2026-03-01 09:30:00.146 +0000 UTC", "2026-03-01 10:30:00.146 +0100 CET m=+0.003", "2026-03-01 09:30:00.146+00:00",
			"2026-03-01T09:30:00,146Z", "2026-03-01 09:30:00.146 UTC", "2026-03-01T09:30:00.146+00:00Z", "2026-03-01t09:30:00.146z",
			"2026-03-01T17:30:00.146GMT+08:00", "2026-03-01T17:30:00.146UTC+8", "2026-03-01T09:30:00.146Etc/UTC",
		},
		"2026-03-01T09:30:00Z": {
			"2026-03-01T09:30:00GMT", "2026-03-01T09:30Z", "2026-03-01T10:30+01:00[Europe/Paris]", "2026-03-01T10:30:00Europe/Paris",
			"2026-03-01T10:30:00[Europe/Paris]", "2026-03-01T10:30:00+0100", "2026-03-01T10:30:00+01", "20260301T093000Z",
			"Sun, 01 Mar 2026 09:30:00 GMT", "Sun, 1 Mar 2026 10:30:00 +0100", "2026-03-01T10:30:00CET", "2026-03-01T18:30:00JST",
			"2026-03-01T04:30:00EST", "2026-03-01T09:30:00UT", "Sun Mar 01 09:30:00 UTC 2026", "2026-03-01 10:30:00 +01:00",
		},
	} {
		for _, sent := range spellings {
			o := newOrder("1.0", attributes{"time": sent})
			checkEverywhere(t, fmt.Sprintf("%s", sent), o, pairs("time", want, "rawtime", ""))
		}
	}
	for _, sent := range []any{
		"2026-03-01T09:30:00", "2026-03-01 09:30:00.161", "2026-03-01", "3/1/2026 9:30:00 AM", "yesterday", "2026-02-30T09:30:00Z",
		"2026-03-01T09:30:00CST", "2026-03-01T09:30:00IST", "2026-03-01T09:30:00Local", "Sun, 01 Mar 2026 09:30:00 CST",
		"2026-10-25T02:30:00Europe/Paris", "2026-03-29T02:30:00Europe/Paris", "9999-12-31T23:59:59-10:00", "0000-01-01T00:00:00+10:00",
		raw("1772357400"), raw("1772357400.146000000"), raw("1772357400146000"), raw("20260301093000"), raw("0"), raw("true"),
		raw(`{"nanos":0,"seconds":1772357400}`), raw("[2026,3,1,9,30]"),
	} {
		text := fmt.Sprintf("%s", sent)
		checkEverywhere(t, text, newOrder("1.0", attributes{"time": sent}), map[string]string{"time": "", "rawtime": text})
	}
}

func TestVersions(t *testing.T) {
	for _, version := range []any{
		"0", "1", "1.0.0", "1.0.2", "1.0.3-wip", "1.0-rc1", raw("1.0"), raw("1"), raw("0"), "0.3", raw("0.3"), "0.2", "0.1",
	} {
		o := newOrder("", attributes{
			"specversion": version, "id": raw("42"), "source": "Order Service", "time": "1772357400146",
			"dock_door": raw("0.5"), "route": raw(`{"a":[1]}`),
		})
		checkEverywhere(t, fmt.Sprintf("%s", version), o, pairs(
			"id", "42", "source", "Order Service", "time", "2026-03-01T09:30:00.146Z", "dock_door", "0.5", "route", `{"a":[1]}`,
		))
	}
}

func TestPayloads(t *testing.T) {
	quoted := string(must(json.Marshal(orderJSON)))
	connect := `{"schema":{"type":"struct","fields":[]},"payload":` + orderJSON + `}`
	payloads := map[string]string{
		"JSON": orderJSON, "in a string": quoted, "Connect": connect, "framed": frame + orderJSON, "with a BOM": "\ufeff" + orderJSON,
		"Connect, no schema":  `{"payload":` + orderJSON + `,"schema":null}`,
		"Connect in a string": string(must(json.Marshal(connect))),
		"Connect of a string": `{"schema":{"type":"string"},"payload":` + quoted + `}`,
		"other keys":          ` {"ORDER_ID":"o-1","total-cents":"1250"}`,
	}
	for _, contentType := range []string{"", "application/json", "text/json", "Text/Plain; charset=utf-8", "application/octet-stream"} {
		for name, data := range payloads {
			o := newOrder("1.0", nil)
			o.contentType, o.data = contentType, data
			checkEverywhere(t, name+" as "+contentType, o, nil)
		}
	}
	for _, contentType := range []string{"", "application/protobuf", "application/x-protobuf", "application/octet-stream"} {
		for name, before := range pairs("protobuf", "", "first message", frame+"\x00", "nested message", frame+"\x04\x02\x00") {
			o := newOrder("1.0", nil)
			o.contentType, o.data = contentType, before+orderProto
			checkEverywhere(t, name+" as "+contentType, o, nil)
		}
	}
}

// wholeEvent is a JSON object with the given members, posted as application/json.
func wholeEvent(members ...string) message {
	return message{nil, contentType("application/json"), "{" + strings.Join(members, ",") + "}"}
}

// pairs makes a map of names and values that alternate.
func pairs(namesAndValues ...string) map[string]string {
	m := map[string]string{}
	for pair := range slices.Chunk(namesAndValues, 2) {
		m[pair[0]] = pair[1]
	}
	return m
}

// binaryOrder is an Order in binary mode, without a content type unless more has one.
func binaryOrder(protocol *cebinding.Protocol, prefix, body string, more ...string) message {
	o := newOrder("1.0", nil)
	o.contentType = ""
	headers := o.headers(prefix, "")
	maps.Copy(headers, pairs(more...))
	return message{protocol, headers, body}
}

const (
	identity    = `"id":"e-1","source":"/shop","type":"` + orderType + `"`
	version1    = `"specversion":"1.0",` + identity
	version01   = `"cloudEventsVersion":"0.1","eventType":"` + orderType + `","source":"Object Storage"`
	orderMember = `"data":` + orderJSON
)

func TestUnusualDocuments(t *testing.T) {
	orderAsText := `"data":` + strconv.Quote(orderJSON)
	for name, c := range map[string]struct {
		message
		want map[string]string
	}{
		"0.1 with eventId": {
			wholeEvent(version01, `"eventId":"e-1","eventTime":1772357400146,"extensions":null`, orderMember),
			pairs("id", "e-1", "time", "2026-03-01T09:30:00.146Z"),
		},
		"0.1 with extensions": {
			wholeEvent(version01, `"eventID":"e-1","eventTypeVersion":"2.0","schemaURL":"#","extensions":{"Tags":{"a":1}}`, orderMember),
			pairs("eventtypeversion", "2.0", "tags", `{"a":1}`, "dataschema", "#"),
		},
		"0.1 under specversion": {wholeEvent(`"specversion":"0.1"`, identity, orderMember), pairs("id", "e-1")},
		"0.1 and 1.0 together":  {wholeEvent(version1, `"cloudEventsVersion":"0.1","eventID":"e-0"`, orderMember), pairs("id", "e-1")},
		"0.2 with text": {
			wholeEvent(`"specversion":"0.2"`, identity, `"contenttype":"text/plain","time":"soon"`, orderAsText),
			pairs("rawtime", "soon"),
		},
		"capitals in names": {
			wholeEvent(`"specVersion":"1.0","Id":"e-1","Source":"/shop","Type":"`+orderType+`"`, `"Data":`+orderJSON),
			pairs("id", "e-1"),
		},
		"an object under text/plain": {wholeEvent(version1, `"datacontenttype":"text/plain"`, orderMember), nil},
		"null and empty members":     {wholeEvent(version1, `"time":null,"subject":"","data_base64":null,"":1`, orderMember), nil},
		"a broken parameter":         {wholeEvent(version1, `"datacontenttype":"application/json; charset"`, orderMember), nil},
		"the format's type inside":   {wholeEvent(version1, `"datacontenttype":"application/cloudevents+json"`, orderMember), nil},
		"an object as subject":       {wholeEvent(version1, `"subject":{"id":1}`, orderMember), pairs("subject", `{"id":1}`)},
		"rawtime is taken": {
			wholeEvent(version1, `"time":"soon","rawtime":"x"`, orderMember), pairs("time", "", "rawtime", "x", "rawrawtime", "soon"),
		},
	} {
		t.Run(name, func(t *testing.T) { c.check(t, c.want) })
	}
}

func TestUnusualHeaders(t *testing.T) {
	const structured = "application/cloudevents+json"
	document := newOrder("1.0", nil).json()
	for name, c := range map[string]struct {
		message
		want map[string]string
	}{
		"0.1": {
			message{nil, pairs("CE-CloudEventsVersion", "0.1", "CE-EventID", "e-1", "CE-EventType", orderType,
				"CE-Source", "/shop", "CE-EventTime", "2026-03-01T09:30:00Z", "CE-X-Region", "eu"), orderJSON},
			pairs("id", "e-1", "time", "2026-03-01T09:30:00Z", "region", "eu"),
		},
		"a stray attribute": {message{nil, pairs("content-type", "application/json", "ce-lane", "7"), document}, pairs("id", "e-1")},
		"a whole event wins over headers": {
			binaryOrder(nil, "ce-", document, "content-type", structured, "ce-id", "other"), pairs("id", "e-1"),
		},
		"binary mode labelled as structured": {binaryOrder(nil, "ce-", orderJSON, "content-type", structured), pairs("id", "e-1")},
		"the same from Spring":               {binaryOrder(kafka, "ce_", orderJSON, "contentType", structured), pairs("id", "e-1")},
		"datacontenttype wins over Spring's default": {
			binaryOrder(kafka, "ce_", orderProto, "ce_datacontenttype", "application/protobuf", "contentType", "application/json"), nil,
		},
		"more attributes under the other prefix": {
			binaryOrder(kafka, "ce_", orderJSON, "ce-type", "other", "ce-region", "eu", "ce-subject", "s"),
			pairs("region", "eu", "subject", "s"),
		},
		"the headers of an earlier event": {
			binaryOrder(kafka, "ce_", orderJSON, "ce-id", "e-0", "ce-subject", "s"), pairs("id", "e-1", "subject", ""),
		},
		"a quoted content type": {binaryOrder(kafka, "ce_", orderJSON, "content-type", `"application/json"`), nil},
		"Spring's MimeType as JSON": {
			binaryOrder(kafka, "ce_", orderProto, "contentType", `{"type":"application","subtype":"protobuf","parameters":{}}`), nil,
		},
	} {
		t.Run(name, func(t *testing.T) { c.check(t, c.want) })
	}
}

func eventOf(eventType, data string, members ...string) message {
	return wholeEvent(append(members, `"specversion":"1.0","id":"e-1","source":"/s","type":"`+eventType+`"`, `"data":`+data)...)
}

const (
	secretType  = "Microsoft.KeyVault.SecretNewVersionCreated"
	projectType = "sh.keptn.event.project.create.started"
	taskType    = "dev.tekton.event.taskrun.unknown.v1"
	ossType     = "oss:ObjectCreated:PostObject"
)

func TestPayloadSpellings(t *testing.T) {
	timeout := func(text string) string { return `{"taskRun":{"spec":{"timeout":"` + text + `"}}}` }
	for _, c := range []struct{ eventType, sent, want string }{
		{secretType, `{"VAULT-NAME":"v","object_Name":"o","Exp":1e3}`, `{"vaultName":"v","objectName":"o","exp":1000}`},
		{secretType, `{"VaultName":"loose","vaultName":"exact"}`, `{"vaultName":"exact"}`},
		{secretType, `{"vault_name":"exact","VaultName":7}`, `{"vaultName":"exact"}`},
		{projectType, `{"result":"Warning"}`, `{"result":"RESULT_WARNING"}`},
		{projectType, `{"Result":"result_fail"}`, `{"result":"RESULT_FAIL"}`},
		{projectType, `{"Labels":{"A-b":"1","a_B":"2"}}`, `{"labels":{"A-b":"1","a_B":"2"}}`},
		{taskType, `{"TaskRun":{"Spec":{"Service-Account-Name":"a"}}}`, `{"taskRun":{"spec":{"serviceAccountName":"a"}}}`},
		{taskType, timeout("1m30s"), timeout("90s")},
		{taskType, timeout("500ms"), timeout("0.5s")},
		{taskType, timeout("-1.5h"), timeout("-5400s")},
		{taskType, timeout("1µs"), timeout("0.000001s")},
	} {
		t.Run(c.sent, func(t *testing.T) {
			e, err := eventOf(c.eventType, c.sent).receive(t)
			if err != nil {
				t.Fatal(err)
			}
			var want producerCase
			want.Expect.Data = raw(c.want)
			want.checkPayload(t, "on arrival", e)
			want.checkForwarding(t, e)
		})
	}
}

func TestAmbiguousEventsAreRefused(t *testing.T) {
	const structured = "application/cloudevents+json"
	for _, c := range []struct {
		message
		wantInError string
	}{
		{eventOf(taskType, `{"taskRun":{"status":{"startTime":"2026-03-01T09:30:00"}}}`), "zone"},
		{eventOf(secretType, `{"VaultName":"a","VAULTNAME":"b"}`), "two spellings"},
		{eventOf(ossType, `{}`, `"aliyunpublishtime":"1772357400146"`), "aliyunpublishtime"},
		{eventOf(ossType, `{}`, `"aliyuneventbusname":"a"`, `"aliyuneventbusname":"b"`), "twice"},
		{eventOf(orderType, orderJSON, `"id":"e-2"`), "twice"},
		{binaryOrder(kafka, "ce_", orderProto+"\x78\x01"), "known fields"},
		{binaryOrder(nil, "ce-", "{"+identity+","+orderMember+"}", "content-type", structured), "specversion"},
	} {
		if _, err := c.receive(t); err == nil || !strings.Contains(err.Error(), c.wantInError) {
			t.Errorf("%q gives %v, want an error that mentions %s", c.body, err, c.wantInError)
		}
	}
}
