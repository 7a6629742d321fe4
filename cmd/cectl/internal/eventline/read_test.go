package eventline_test

import (
	"bytes"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/eventline"
)

const event = `{"specversion":"1.0","id":"1","source":"/s","type":"t","data":{"a":1}}`

func TestEntriesKnowTheirLinesHoweverTheTextArrives(t *testing.T) {
	text := strings.Repeat("\n[\n"+strings.Replace(event, ",", ",\n", 1)+"\n]", 500) + "\n\n{\n?"
	for _, piecemeal := range []bool{false, true} {
		file := iotest.DataErrReader(strings.NewReader(text))
		if piecemeal {
			file = iotest.OneByteReader(file)
		}
		count := 0
		for entry := range eventline.Read(file, nil) {
			want, last := 3+4*count, count == 500
			if last {
				want++
			}
			if entry.Line != want || (entry.Err != nil) != last {
				t.Fatalf("entry %d is at line %d with error %v, want line %d", count, entry.Line, entry.Err, want)
			}
			count++
		}
		if count != 501 {
			t.Errorf("got %d entries, want 501", count)
		}
	}
}

func TestAFileThatIsCutShortIsAnError(t *testing.T) {
	for _, text := range []string{"[", "[" + event, "[" + event + ",", event[:len(event)-1]} {
		var last eventline.Entry
		for last = range eventline.Read(strings.NewReader(text), nil) {
			continue
		}
		if last.Err == nil {
			t.Errorf("%s ended without an error", text)
		}
	}
}

// FuzzRead checks that an event which can be printed takes one line, and reads back as a valid event.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{event, "\uFEFF[" + event + "]\r\n" + event, strings.Replace(event, `"1.0"`, `"0.3","a-b":[1]`, 1), "\xff\xfe{\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for entry := range eventline.Read(bytes.NewReader(text), nil) {
			if entry.Err != nil {
				continue
			}
			line, err := new(eventline.Writer).Write(entry.Event)
			if err != nil {
				continue
			}
			if bytes.ContainsAny(line.JSON, "\r\n") {
				t.Fatalf("%q is not one line", line.JSON)
			}
			for again := range eventline.Read(bytes.NewReader(line.JSON), nil) {
				if again.Err != nil || again.Event.Validate() != nil {
					t.Fatalf("%s cannot be read back as a valid event: %v", line.JSON, again.Err)
				}
			}
		}
	})
}
