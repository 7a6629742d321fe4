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

// variants is the least number of different values that are tried for one field.
const variants = 8

// farFuture satisfies the rule gt_now, without making the example depend on the clock.
var farFuture = exampleTime.AddDate(100, 0, 0)

// candidates yields values that may satisfy the rules, the most realistic first.
// It yields more than count, since the rules may refuse some.
func candidates(v *constraint.Value, count int) iter.Seq[protoreflect.Value] {
	return func(yield func(protoreflect.Value) bool) {
		// offer yields the values, and reports whether the caller wants more.
		offer := func(values ...protoreflect.Value) bool {
			for _, value := range values {
				if !yield(value) {
					return false
				}
			}
			return true
		}
		more := offer(mentionedValues(v)...)
		// All variants of the most realistic kind of value come before any of the next kind.
		for kind := range len(realisticValues(v, 0)) {
			for variant := 0; more && variant < count+variants; variant++ {
				more = offer(realisticValues(v, variant)[kind])
			}
		}
		if more && offer(valuesFromCEL(v)...) {
			offer(boundaryValues(v, count+variants)...)
		}
	}
}

// mentionedValues returns the values that the schema mentions.
func mentionedValues(v *constraint.Value) []protoreflect.Value {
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

// realisticValues returns one value of each kind that looks real, such as an email address and a plain word.
// It returns the same kinds, in the same order, for every variant.
func realisticValues(v *constraint.Value, variant int) []protoreflect.Value {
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
		return []protoreflect.Value{v.At(big.NewInt(exampleTime.Add(later).UnixNano())), v.At(big.NewInt(farFuture.Add(later).UnixNano()))}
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

// boundaryValues returns values from the ends of the allowed ranges, and then zero.
func boundaryValues(v *constraint.Value, count int) []protoreflect.Value {
	if v.Type == constraint.JSONValue {
		return nil // The zero google.protobuf.Value cannot be written as JSON.
	}
	var values []protoreflect.Value
	for _, span := range slices.Backward(v.Numbers.NonZero()) {
		values = append(values, roundValues(v, span)...)
		start, step := span.Low, int64(1)
		if span.High.Sign() < 0 {
			start, step = span.High, -1
		}
		for i := range int64(count) {
			n := new(big.Int).Add(start, big.NewInt(i*step))
			if n.Cmp(span.Low) < 0 || n.Cmp(span.High) > 0 {
				break
			}
			if v.Type != constraint.Enum || v.Field.Enum.Desc.Values().ByNumber(v.At(n).Enum()) != nil {
				values = append(values, v.At(n))
			}
		}
	}
	return append(values, v.Zero())
}

// roundValues returns values near a span that read better than its ends, such as 1s in place of 1ns.
func roundValues(v *constraint.Value, span constraint.Span) []protoreflect.Value {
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
