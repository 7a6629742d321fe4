package cepg

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

// The column attributes holds a JSON object with all attributes but the type, source and id:
//
//	{"specversion":"1.0","time":"2026-03-01T09:30:00Z","subject":"o-1","datacontenttype":"application/json",
//	 "extensions":{"partitionkey":"c-7","priority":"5"},"types":{"priority":"Integer"}}
//
// Every value is a string. The member types names the type of each extension that is not a String.

func writeAttributes(a *runtime.Attributes) string {
	var buffer [512]byte
	text := appendMember(append(buffer[:0], '{'), "specversion", cmp.Or(a.SpecVersion, "1.0"))
	if t := a.Time; !t.IsZero() {
		if _, offset := t.Zone(); offset%60 != 0 || max(offset, -offset) >= 24*60*60 || t.Year() < 0 || t.Year() > 9999 {
			t = t.UTC() // RFC 3339 cannot write it in its own zone.
		}
		text = append(t.AppendFormat(append(text, `,"time":"`...), time.RFC3339Nano), '"')
	}
	for _, member := range [...][2]string{{"subject", a.Subject}, {"datacontenttype", a.DataContentType}, {"dataschema", a.DataSchema}} {
		if member[1] != "" {
			text = appendMember(text, member[0], member[1])
		}
	}
	if a.Extensions.Len() > 0 {
		var types []byte
		text = append(text, `,"extensions":{`...)
		for name, value := range a.Extensions.All() {
			text = appendMember(text, name, value.String())
			if value.Kind() != ceattr.KindString {
				types = appendMember(types, name, value.Kind().String())
			}
		}
		if types != nil {
			text = append(append(text, `},"types":{`...), types...)
		}
		text = append(text, '}')
	}
	return string(append(text, '}'))
}

func appendMember(text []byte, name, value string) []byte {
	if len(text) > 0 && text[len(text)-1] != '{' {
		text = append(text, ',')
	}
	// AppendQuote fails only for invalid UTF-8, which quote never returns.
	text, _ = jsontext.AppendQuote(text, quote(name))
	text, _ = jsontext.AppendQuote(append(text, ':'), quote(value))
	return text
}

var kindsByName = func() map[string]ceattr.Kind {
	kinds := map[string]ceattr.Kind{}
	for kind := ceattr.KindString; kind <= ceattr.KindTimestamp; kind++ {
		kinds[kind.String()] = kind
	}
	return kinds
}()

// readAttributes undoes writeAttributes, on attributes that have their type, source and id.
func readAttributes(a *runtime.Attributes, text string) error {
	r := attributeReaders.Get().(*attributeReader)
	defer attributeReaders.Put(r)
	r.reset(text)

	var stamp string
	var extensions []ceattr.Extension
	var kinds map[string]ceattr.Kind
	r.object(func(name string) {
		switch name {
		case "specversion":
			a.SpecVersion = r.string()
		case "time":
			stamp = r.string()
		case "subject":
			a.Subject = r.string()
		case "datacontenttype":
			a.DataContentType = r.string()
		case "dataschema":
			a.DataSchema = r.string()
		case "extensions":
			extensions = make([]ceattr.Extension, 0, 4)
			r.object(func(name string) {
				extensions = append(extensions, ceattr.Extension{Name: name, Value: ceattr.String(r.string())})
			})
		case "types":
			kinds = map[string]ceattr.Kind{}
			r.object(func(name string) { kinds[name] = kindsByName[r.string()] })
		default:
			r.err = r.decoder.SkipValue() // A later release may have added it.
		}
	})
	if r.err == nil && stamp != "" {
		a.Time, r.err = time.Parse(time.RFC3339Nano, stamp)
	}
	if r.err != nil {
		return fmt.Errorf("the column attributes: %w", r.err)
	}
	for i, extension := range extensions {
		extensions[i].Value = ceattr.Of(kinds[extension.Name], extension.Value.String())
	}
	a.Extensions = ceattr.NewExtensions(extensions...)
	if a.Validate() == nil {
		return nil
	}
	return readLeniently(a)
}

// attributeReader reads JSON objects of strings, and does nothing after its first
// error. It takes a third of the time of json.Unmarshal, as its strings are parts of the text.
type attributeReader struct {
	text    string
	input   bytes.Buffer
	decoder jsontext.Decoder
	err     error
}

var attributeReaders = sync.Pool{New: func() any { return new(attributeReader) }}

func (r *attributeReader) reset(text string) {
	r.text, r.err = text, nil
	r.input.Reset()
	r.input.WriteString(text)
	r.decoder.Reset(&r.input, jsontext.AllowDuplicateNames(true))
}

// object calls member for each name, which has to read the value.
func (r *attributeReader) object(member func(name string)) {
	if open, err := r.decoder.ReadToken(); open.Kind() != '{' {
		r.err = cmp.Or(err, errors.New("a value that has to be a JSON object is none"))
	}
	for r.err == nil && r.decoder.PeekKind() != '}' {
		if name := r.string(); r.err == nil {
			member(name)
		}
	}
	if r.err == nil {
		_, r.err = r.decoder.ReadToken()
	}
}

func (r *attributeReader) string() string {
	raw, err := r.decoder.ReadValue()
	if raw.Kind() != '"' {
		r.err = cmp.Or(err, errors.New("a value that has to be a JSON string is none"))
		return ""
	}
	if bytes.IndexByte(raw, '\\') < 0 {
		end := int(r.decoder.InputOffset()) - 1
		return r.text[end-len(raw)+2 : end]
	}
	unescaped, err := jsontext.AppendUnquote(nil, raw)
	r.err = err
	return unquote(string(unescaped))
}

// readLeniently takes attributes that depart from the specification through a
// receiver's reading, after which senders correct them and do not refuse them.
func readLeniently(a *runtime.Attributes) error {
	contentTypeName, schemaName := "datacontenttype", "dataschema"
	switch a.SpecVersion {
	case "0.3":
		schemaName = "schemaurl"
	case "0.2":
		contentTypeName, schemaName = "contenttype", "schemaurl"
	}
	var fields []runtime.Field
	for name, text := range map[string]string{
		"specversion": a.SpecVersion, "id": a.ID, "source": a.Source, "type": a.Type,
		"subject": a.Subject, contentTypeName: a.DataContentType, schemaName: a.DataSchema,
	} {
		if text != "" {
			fields = append(fields, runtime.Field{Name: name, Value: ceattr.String(text)})
		}
	}
	for name, value := range a.Extensions.All() {
		fields = append(fields, runtime.Field{Name: name, Value: value})
	}
	stored := *a
	err := runtime.ReadFields(a, fields)
	a.Time, a.Extensions = stored.Time, stored.Extensions
	return err
}

// quote returns s in a form that a text column can hold, on one line. Nearly always that is s.
func quote(s string) string {
	plain := !strings.HasPrefix(s, `"`) && utf8.ValidString(s)
	for i := 0; plain && i < len(s); i++ {
		plain = s[i] >= ' '
	}
	if plain {
		return s
	}
	return strconv.Quote(s)
}

// unquote undoes quote.
func unquote(s string) string {
	if strings.HasPrefix(s, `"`) {
		if original, err := strconv.Unquote(s); err == nil {
			return original
		}
	}
	return s
}
