package runtime_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

func minimalAttributes() runtime.Attributes {
	return runtime.Attributes{ID: "1", Source: "/shop", Type: "com.example.ping", SpecVersion: "1.0"}
}

func TestValidateNamesTheAttributeAtFault(t *testing.T) {
	for _, test := range []struct {
		change runtime.EventOption
		want   string // Empty if the attributes are valid.
	}{
		{func(a *runtime.Attributes) { a.SpecVersion = "" }, ""},
		{func(a *runtime.Attributes) { a.DataSchema = "type.googleapis.com/shop.v1.Order" }, ""},
		{func(a *runtime.Attributes) { a.DataSchema, a.SpecVersion = "/schemas/1", "0.3" }, ""},
		{func(a *runtime.Attributes) { a.DataContentType = `Text/Plain; charset="utf-8"` }, ""},
		{runtime.WithExtension("3plcarrierwithalongname", "x"), ""},
		{runtime.WithID(""), "id: "},
		{runtime.WithSource("/a b"), "source: "},
		{runtime.WithSubject("a\nb"), "subject: "},
		{runtime.WithTime(time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)), "time: "},
		{func(a *runtime.Attributes) { a.Type = "" }, "type: "},
		{func(a *runtime.Attributes) { a.SpecVersion = "1.0.2" }, "specversion: "},
		{func(a *runtime.Attributes) { a.DataSchema = "/schemas/1" }, "dataschema: "},
		{func(a *runtime.Attributes) { a.DataSchema = "schemas/order" }, "dataschema: "},
		{func(a *runtime.Attributes) { a.DataContentType = "json" }, "datacontenttype: "},
		{runtime.WithExtension("tenant_id", "x"), `"tenant_id": a name may hold only`},
		{runtime.WithExtension("source", "x"), `"source": the name is reserved`},
		{runtime.WithExtension("data", true), `"data": the name is reserved`},
		{runtime.WithExtension("big", int64(1)<<31), `"big": "2147483648" is not a valid Integer`},
	} {
		a := minimalAttributes()
		test.change(&a)
		err := a.Validate()
		_, typed := errors.AsType[*runtime.InvalidEventError](err)
		if (test.want == "" && err != nil) || (test.want != "" && (!typed || !strings.Contains(err.Error(), test.want))) {
			t.Errorf("Validate of %+v = %v, want %q", a, err, test.want)
		}
	}
}

func TestCausedByKeepsTheCorrelationOfAFlow(t *testing.T) {
	first, second, third := &runtime.Event{Attributes: minimalAttributes()}, runtime.Attributes{ID: "2"}, runtime.Attributes{ID: "3"}
	runtime.CausedBy(first)(&second)
	runtime.CausedBy(second)(&third)
	if got, want := third.Extensions.String(), `{"causationid":"2" "correlationid":"1"}`; got != want {
		t.Errorf("extensions = %s, want %s", got, want)
	}
}

func TestOptionsWriteNoEmptyKeyOrCorrelation(t *testing.T) {
	cause, effect := minimalAttributes(), runtime.Attributes{}
	runtime.WithExtension("correlationid", "")(&cause)
	for _, apply := range []runtime.EventOption{runtime.CausedBy(cause), runtime.WithPartitionKey("k"), runtime.WithPartitionKey("")} {
		apply(&effect)
	}
	if got, want := effect.Extensions.String(), `{"causationid":"1" "correlationid":"1"}`; got != want {
		t.Errorf("extensions = %s, want %s", got, want)
	}
}

// Users compare attributes with go-cmp, which panics on an unexported field that it was not told about.
func TestAttributesHaveNoUnexportedField(t *testing.T) {
	for field := range reflect.TypeFor[runtime.Attributes]().Fields() {
		if !field.IsExported() {
			t.Errorf("%s is not exported", field.Name)
		}
	}
}

func TestAValidReceivedEventEqualsItsLiteral(t *testing.T) {
	var got runtime.Event
	err := got.UnmarshalJSON([]byte(`{"specversion":"1.0","id":"1","source":"/shop","type":"com.example.ping"}`))
	if want := minimalAttributes(); err != nil || !reflect.DeepEqual(got.Attributes, want) {
		t.Errorf("got %+v (%v), want %+v", got.Attributes, err, want)
	}
}
