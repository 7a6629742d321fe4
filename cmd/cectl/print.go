package main

import (
	"encoding/base64"
	"fmt"
	goruntime "runtime"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/console"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/eventline"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

const (
	timeLayout = "2006-01-02 15:04:05.000 MST"
	// excerptBytes is how much tail shows of a message that is no event.
	excerptBytes = 200
	// maxWarnedTypes bounds the memory for remembering which types were warned about.
	maxWarnedTypes = 1000
)

// eventPrinter prints events: as JSON lines for programs, or as a block of text for people.
type eventPrinter struct {
	*session
	schema *generator.Schema
	warned map[string]bool

	// writers has one writer for each goroutine. It and prepared are reused from batch to batch.
	writers  []eventline.Writer
	prepared []preparedRecord
}

func newEventPrinter(s *session, schema *generator.Schema) *eventPrinter {
	writers := slices.Repeat([]eventline.Writer{{Schema: schema}}, goruntime.GOMAXPROCS(0))
	return &eventPrinter{session: s, schema: schema, warned: map[string]bool{}, writers: writers}
}

// preparedRecord is a record with the costly part of printing it done.
type preparedRecord struct {
	cedelivery.Record
	line    eventline.Line
	payload payloadView
}

// printRecords decodes records on all processors, and prints them in order.
func (p *eventPrinter) printRecords(records ...cedelivery.Record) error {
	const recordsPerGoroutine = 64
	goroutines := min(len(p.writers), 1+len(records)/recordsPerGoroutine)
	p.prepared = slices.Grow(p.prepared[:0], len(records))[:len(records)]
	var group sync.WaitGroup
	for n := range goroutines {
		group.Go(func() {
			writer := p.writers[n] // A copy, so that goroutines do not write to one cache line.
			writer.Reset()
			for i := n * len(records) / goroutines; i < (n+1)*len(records)/goroutines; i++ {
				p.prepared[i] = p.prepare(&writer, records[i])
			}
			p.writers[n] = writer
		})
	}
	group.Wait()
	for _, record := range p.prepared {
		p.print(record)
	}
	clear(p.prepared)
	return p.Flush()
}

func (p *eventPrinter) prepare(writer *eventline.Writer, record cedelivery.Record) preparedRecord {
	prepared := preparedRecord{Record: record}
	switch {
	case record.Event == nil:
	case p.ForPeople:
		prepared.payload = viewPayload(record.Event, p.schema)
	default:
		prepared.line, prepared.Err = writer.Write(record.Event)
	}
	return prepared
}

func (p *eventPrinter) print(r preparedRecord) {
	switch {
	case r.Event == nil || r.Err != nil:
		p.printOther(r.Record)
	case p.ForPeople:
		p.printHeading(r.Record, console.Cyan.Of(r.Event.Type))
		p.Fields(append(attributeFields(r.Event), r.payload.fields(false)...))
		p.Line()
	default:
		p.warnIfNotDecoded(r.Event, r.line)
		p.JSONLine(r.line.JSON)
	}
}

func (p *eventPrinter) printHeading(r cedelivery.Record, title console.Span) {
	p.Line(console.Plain.Of(r.Time.Local().Format(timeLayout)+"  "), title, console.Dim.Of(strings.TrimRight("  "+r.Origin, " ")))
}

// printOther shows a message that is no event. For programs it goes to standard error, so that every line of data is an event.
func (p *eventPrinter) printOther(r cedelivery.Record) {
	excerpt := fmt.Sprintf("%q", r.Body[:min(len(r.Body), excerptBytes)])
	if len(r.Body) > excerptBytes {
		excerpt += fmt.Sprintf("... (%s)", console.Count(len(r.Body), "byte"))
	}
	if !p.ForPeople {
		p.Warn("%s is not an event (%s): %s", r.Origin, withoutIdentity(r.Err), excerpt)
		return
	}
	p.printHeading(r, console.Red.Of("not an event"))
	fields := []console.Field{{Name: "reason", Value: console.Red.Of(withoutIdentity(r.Err)).Wrapped()}}
	p.Fields(append(append(fields, headerFields(r.Key, r.Headers)...), plainField("body", excerpt)))
	p.Line()
}

func (p *eventPrinter) warnIfNotDecoded(e *runtime.Event, line eventline.Line) {
	if line.NotDecoded != nil && !p.warned[e.Type] && len(p.warned) < maxWarnedTypes {
		p.warned[e.Type] = true
		p.Warn("the payload of %s %q is kept whole in data_base64, as are later ones like it: %s", e.Type, e.ID, oneLine(line.NotDecoded.Error()))
	}
}

func plainField(name, value string) console.Field {
	return console.Field{Name: name, Value: console.Plain.Of(value)}
}

// attributeFields lists an event's attributes but for its type, which is in the heading.
func attributeFields(e *runtime.Event) []console.Field {
	fields := []console.Field{plainField("id", e.ID), plainField("source", e.Source), plainField("subject", e.Subject)}
	if !e.Time.IsZero() {
		fields = append(fields, plainField("time", e.Time.Format(time.RFC3339Nano)))
	}
	if e.SpecVersion != "1.0" {
		fields = append(fields, plainField("specversion", e.SpecVersion))
	}
	fields = append(fields, plainField("datacontenttype", e.DataContentType), plainField("dataschema", e.DataSchema))
	for name, value := range e.Extensions.All() {
		fields = append(fields, plainField(name, value.String()))
	}
	return fields
}

func headerFields(key []byte, headers []cedelivery.Header) []console.Field {
	fields := []console.Field{plainField("key", string(key))}
	for _, header := range headers {
		fields = append(fields, plainField("header", header.Name+": "+header.Value))
	}
	return fields
}

// payloadView is a payload as people read it.
type payloadView struct {
	json    jsontext.Value
	bytes   []byte // It is set if the payload is not JSON.
	problem string
}

func viewPayload(e *runtime.Event, schema *generator.Schema) payloadView {
	encoding := runtime.EncodingOf(e.DataContentType)
	if text := jsontext.Value(e.Data).Clone(); encoding != runtime.EncodingProtobuf && text.Compact() == nil {
		return payloadView{json: text}
	}
	view := payloadView{bytes: e.Data}
	if schema == nil {
		if encoding == runtime.EncodingProtobuf {
			view.problem = "give --schema to see the payload as JSON"
		}
		return view
	}
	text, ignored, err := eventline.PayloadJSON(e, schema)
	switch {
	case err == nil && len(ignored) > 0:
		return payloadView{json: text, problem: "the schema lacks these fields, so they are not shown: " + strings.Join(ignored, ", ")}
	case err == nil:
		return payloadView{json: text}
	case encoding != "":
		view.problem = oneLine(err.Error())
	}
	return view
}

func (v payloadView) fields(indented bool) []console.Field {
	var fields []console.Field
	switch {
	case v.json == nil:
		fields = append(fields, bytesField("data", v.bytes))
	case indented && v.json.Indent(jsontext.WithIndent("  ")) == nil:
		name := "data"
		for line := range strings.SplitSeq(string(v.json), "\n") {
			fields, name = append(fields, console.Field{Name: name, Value: console.Green.Of(line)}), ""
		}
	default:
		fields = append(fields, console.Field{Name: "data", Value: console.Green.Of(string(v.json))})
	}
	return append(fields, console.Field{Name: "note", Value: console.Yellow.Of(v.problem).Wrapped()})
}

// bytesField shows text as it is, and anything else in base64.
func bytesField(name string, content []byte) console.Field {
	isBinary := func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\r\n\x1b", r) }
	if utf8.Valid(content) && !strings.ContainsFunc(string(content), isBinary) {
		return plainField(name, string(content))
	}
	return plainField(name+"_base64", base64.StdEncoding.EncodeToString(content))
}
