package example

import (
	"iter"
	"math"
	"math/big"
	"slices"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
)

// variants is how many different values of one field are tried at least.
const variants = 8

// farFuture is after now, whenever the example is made.
var farFuture = moment.AddDate(100, 0, 0)

// candidates yields values that may satisfy the rules, the most realistic first.
// It yields more than count, since the rules may refuse some.
func candidates(v *constraint.Value, count int) iter.Seq[protoreflect.Value] {
	return func(yield func(protoreflect.Value) bool) {
		offer := func(values ...protoreflect.Value) bool {
			return !slices.ContainsFunc(values, func(value protoreflect.Value) bool { return !yield(value) })
		}
		more := offer(named(v)...)
		// All variants of the most natural kind come before any of the next.
		for kind := range len(natural(v, 0)) {
			for variant := 0; more && variant < count+variants; variant++ {
				more = offer(natural(v, variant)[kind])
			}
		}
		if more && offer(hinted(v)...) {
			offer(edges(v, count+variants)...)
		}
	}
}

// named returns the values that the schema mentions.
func named(v *constraint.Value) []protoreflect.Value {
	values := slices.Clone(v.Examples)
	for _, text := range v.In {
		values = append(values, v.Text(text))
	}
	if v.Type == constraint.Enum {
		for _, value := range v.Field.Enum.Values {
			if value.Desc.Number() != 0 {
				values = append(values, protoreflect.ValueOf(value.Desc.Number()))
			}
		}
	}
	return values
}

// natural returns values that look like real ones. Every variant has the same number of them.
func natural(v *constraint.Value, variant int) []protoreflect.Value {
	var value protoreflect.Value
	switch v.Type {
	case constraint.String, constraint.Bytes:
		var values []protoreflect.Value
		for _, text := range texts(v, variant) {
			values = append(values, v.Text(text))
		}
		return values
	case constraint.Int32, constraint.Int64, constraint.Uint32, constraint.Uint64:
		value = v.At(big.NewInt([variants]int64{1, 2, 5, 10, 50, 100, 500, 1000}[variant%variants]))
	case constraint.Float:
		value = protoreflect.ValueOf(float32(variant) + 0.5)
	case constraint.Double:
		value = protoreflect.ValueOf(float64(variant) + 0.5)
	case constraint.Timestamp:
		later := time.Duration(variant) * time.Hour
		return []protoreflect.Value{v.At(big.NewInt(moment.Add(later).UnixNano())), v.At(big.NewInt(farFuture.Add(later).UnixNano()))}
	case constraint.Duration:
		value = v.At(big.NewInt(int64(time.Duration(variant+1) * 30 * time.Second)))
	case constraint.FieldMask:
		value = v.Text("name")
	case constraint.Any:
		value = v.Text("type.googleapis.com/google.protobuf.Empty")
	case constraint.JSONValue:
		value = v.Zero()
		value.Message().Set(v.Field.Message.Desc.Fields().ByName("string_value"), protoreflect.ValueOf("example"))
	default:
		return nil
	}
	return []protoreflect.Value{value}
}

// edges returns values from the ends of the allowed ranges, and then zero.
func edges(v *constraint.Value, count int) []protoreflect.Value {
	if v.Type == constraint.JSONValue {
		return nil // The zero google.protobuf.Value cannot be written as JSON.
	}
	var values []protoreflect.Value
	for _, span := range slices.Backward(v.Numbers.NonZero()) {
		values = append(values, round(v, span)...)
		start, step := span.Low, int64(1)
		if span.High.Sign() < 0 {
			start, step = span.High, -1
		}
		for i := range int64(count) {
			n := new(big.Int).Add(start, big.NewInt(i*step))
			if n.Cmp(span.Low) >= 0 && n.Cmp(span.High) <= 0 && (v.Type != constraint.Enum || v.Field.Enum.Desc.Values().ByNumber(v.At(n).Enum()) != nil) {
				values = append(values, v.At(n))
			}
		}
	}
	return append(values, v.Zero())
}

// round returns values near a span that read better than its ends, such as 1s in place of 1ns.
func round(v *constraint.Value, span constraint.Span) []protoreflect.Value {
	var values []protoreflect.Value
	switch v.Type {
	case constraint.Float, constraint.Double:
		low, high := v.At(span.Low).Float(), v.At(span.High).Float()
		for _, x := range []float64{math.Floor(low) + 1, math.Ceil(high) - 1, math.Round((low+high)*500) / 1000} {
			if math.Abs(x) < math.MaxFloat32 && v.Type == constraint.Float {
				values = append(values, protoreflect.ValueOf(float32(x)))
			} else if math.Abs(x) < math.MaxFloat32 {
				values = append(values, protoreflect.ValueOf(x))
			}
		}
	case constraint.Duration, constraint.Timestamp:
		for _, unit := range []*big.Int{big.NewInt(int64(time.Second)), big.NewInt(int64(time.Millisecond))} {
			n := new(big.Int).Add(span.Low, unit)
			values = append(values, v.At(n.Sub(n, new(big.Int).Mod(n, unit))))
		}
	}
	return values
}
