package validators

import (
	"fmt"
	"math"
	"math/bits"
	"regexp"
	"slices"
	"strconv"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/dave/jennifer/jen"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/gofile"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// kind is the CEL type of an operand.
type kind int

const (
	noKind kind = iota // The expression is not translated.
	boolKind
	intKind
	uintKind
	doubleKind
	stringKind
	bytesKind
	timestampKind
	durationKind
	messageKind
	listKind
	mapKind
)

// operand is the Go code for a CEL expression that has a value.
type operand struct {
	kind kind
	code jen.Code
	// guard has to hold before code is evaluated. If it does, CEL gives the same value and no error.
	guard condition
	// constant is the value, if it is known at generation.
	constant ref.Val

	// narrowType names the Go type of an integer, unless that is int64 or uint64.
	narrowType string
	// bits bounds an integer: its absolute value is at most 2 to that power.
	bits int

	message *protogen.Message
	// mayBeUnset is true if the message is a field, so that code may give nil.
	mayBeUnset bool
	// item is set for a list or a map, and key for a map.
	item, key *element
}

// element describes the items or keys of a collection.
type element struct {
	goType jen.Code
	// at returns the operand for the element that code gives.
	at func(code jen.Code) operand
}

// isScalar reports whether the element is a string or a number that Go's == compares as CEL does.
func (e *element) isScalar() bool {
	o := e.at(jen.Null())
	return o.guard.isAlways() && (o.kind == stringKind || o.kind == intKind || o.kind == uintKind)
}

func hasKinds(operands []operand, kinds ...kind) bool {
	return slices.EqualFunc(operands, kinds, func(o operand, k kind) bool { return o.kind == k })
}

func guardsOf(operands ...operand) condition {
	guards := make([]condition, len(operands))
	for i, o := range operands {
		guards[i] = o.guard
	}
	return and(guards...)
}

// widened converts an integer to the Go type that CEL calculates with.
func (o operand) widened() operand {
	switch {
	case o.narrowType == "":
	case o.kind == intKind:
		o.code = jen.Int64().Call(o.code)
	case o.kind == uintKind:
		o.code = jen.Uint64().Call(o.code)
	}
	o.narrowType = ""
	return o
}

func constantOperand(value ref.Val) operand {
	switch value := value.(type) {
	case types.Int:
		magnitude := uint64(max(value, -value-1))
		return operand{kind: intKind, code: jen.Id(fmt.Sprint(int64(value))), constant: value, bits: bits.Len64(magnitude + 1)}
	case types.Uint:
		return operand{kind: uintKind, code: jen.Id(fmt.Sprint(uint64(value))), constant: value, bits: bits.Len64(uint64(value))}
	case types.Double:
		// Go has no constant for minus zero or an infinity.
		if number := float64(value); !math.IsInf(number, 0) && (number != 0 || !math.Signbit(number)) {
			return operand{kind: doubleKind, code: jen.Id(strconv.FormatFloat(number, 'g', -1, 64)), constant: value}
		}
	case types.String:
		return operand{kind: stringKind, code: jen.Id(quoteText(string(value))), constant: value}
	case types.Duration:
		return operand{kind: durationKind, code: jen.Id(nanoseconds(value.Duration)), constant: value, bits: 63}
	case types.Timestamp:
		return operand{kind: timestampKind, code: timeLiteral(value.Time), constant: value}
	}
	return operand{}
}

func isPattern(o operand) bool {
	text, ok := o.constant.(types.String)
	if !ok {
		return false
	}
	_, err := regexp.Compile(string(text))
	return err == nil
}

// thisOperand returns the operand for the value that a field's rules apply to.
func (w *writer) thisOperand(code jen.Code, rules *validation.Value) operand {
	if rules.Items != nil {
		return w.fieldOperand(code, rules.Field)
	}
	return singleOperand(code, rules.Field, mayBeNil(rules))
}

// fieldOperand returns the operand for the whole value of a field.
func (w *writer) fieldOperand(code jen.Code, field *protogen.Field) operand {
	elementOf := func(field *protogen.Field) *element {
		return &element{w.out.TypeOf(field), func(code jen.Code) operand { return singleOperand(code, field, true) }}
	}
	switch {
	case field.Desc.IsMap():
		return operand{kind: mapKind, code: code, key: elementOf(field.Message.Fields[0]), item: elementOf(field.Message.Fields[1])}
	case field.Desc.IsList():
		return operand{kind: listKind, code: code, item: elementOf(field)}
	}
	o := singleOperand(code, field, false)
	o.mayBeUnset = true
	return o
}

// singleOperand returns the operand for one value of the field's type.
// If nilIsNull is true, CEL sees a nil message as null, and otherwise as an empty message.
func singleOperand(code jen.Code, field *protogen.Field, nilIsNull bool) operand {
	switch goType := gofile.ScalarType(field.Desc.Kind()); {
	case field.Message != nil:
		o := messageOperand(code, field.Message)
		if nilIsNull {
			o.guard = compare(code, "!=", jen.Nil())
		}
		return o
	case field.Enum != nil && field.Enum.Desc.FullName() != "google.protobuf.NullValue":
		return operand{kind: intKind, code: code, narrowType: string(field.Enum.Desc.FullName()), bits: 31}
	case goType == "int32":
		return operand{kind: intKind, code: code, narrowType: goType, bits: 31}
	case goType == "uint32":
		return operand{kind: uintKind, code: code, narrowType: goType, bits: 32}
	case goType == "float32":
		return operand{kind: doubleKind, code: jen.Float64().Call(code)}
	default:
		return operand{kind: wideKinds[goType], code: code, bits: 64}
	}
}

var wideKinds = map[string]kind{
	"bool": boolKind, "int64": intKind, "uint64": uintKind, "float64": doubleKind, "string": stringKind, "[]byte": bytesKind,
}

// messageOperand returns the operand for a message. CEL turns the well-known types into other values.
func messageOperand(code jen.Code, message *protogen.Message) operand {
	name := message.Desc.FullName()
	switch {
	case name.Parent() != "google.protobuf":
		return operand{kind: messageKind, code: code, message: message}
	case !hasStandardGoType(message):
	case name.Name() == "Timestamp":
		return operand{kind: timestampKind, code: method(code, "AsTime")}
	case name.Name() == "Duration":
		return operand{kind: durationKind, code: method(code, "AsDuration"), bits: 63}
	case message.Desc.ParentFile().Path() == "google/protobuf/wrappers.proto":
		o := singleOperand(method(code, "GetValue"), message.Fields[0], false)
		o.guard = compare(code, "!=", jen.Nil()) // A wrapper that is not set is null.
		return o
	}
	return operand{}
}

// fieldOf returns the field of a message that generated code can read under a name, or nil.
func (w *writer) fieldOf(message operand, name string) *protogen.Field {
	if message.kind != messageKind {
		return nil
	}
	found := message.message.Desc.Fields().ByName(protoreflect.Name(name))
	if found == nil || w.cannotRead(message.message.Fields[found.Index()]) {
		return nil
	}
	return message.message.Fields[found.Index()]
}
