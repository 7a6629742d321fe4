package constraint

import (
	"math"
	"math/big"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// Each value of an ordered type is given a whole number, its ordinal, so that one Set type
// serves them all and "gt: 0" equals "gte: 1". An integer or enum is its own ordinal, and a
// bool is 0 or 1. For a Timestamp or Duration it is the number of nanoseconds, and for a
// float the number of representable values between it and zero.

var nanosPerSecond = big.NewInt(1e9)

// Ordinal returns the number that stands for a value in [Value.Numbers].
func Ordinal(value protoreflect.Value) *big.Int {
	switch v := value.Interface().(type) {
	case bool:
		if v {
			return big.NewInt(1)
		}
		return big.NewInt(0)
	case protoreflect.EnumNumber:
		return big.NewInt(int64(v))
	case uint32, uint64:
		return new(big.Int).SetUint64(value.Uint())
	case float32:
		return signed(v < 0, uint64(math.Float32bits(v)&math.MaxInt32))
	case float64:
		return signed(v < 0, math.Float64bits(v)&math.MaxInt64)
	case protoreflect.Message:
		fields := v.Descriptor().Fields()
		return plus(seconds(v.Get(fields.ByName("seconds")).Int()), v.Get(fields.ByName("nanos")).Int())
	}
	return big.NewInt(value.Int())
}

func signed(negative bool, magnitude uint64) *big.Int {
	if negative {
		return big.NewInt(-int64(magnitude))
	}
	return big.NewInt(int64(magnitude))
}

func seconds(n int64) *big.Int { return new(big.Int).Mul(big.NewInt(n), nanosPerSecond) }

// At returns the value that an ordinal stands for.
func (v *Value) At(n *big.Int) protoreflect.Value {
	magnitude := new(big.Int).Abs(n).Uint64()
	switch v.Type {
	case Bool:
		return protoreflect.ValueOf(n.Sign() != 0)
	case Enum:
		return protoreflect.ValueOf(protoreflect.EnumNumber(n.Int64()))
	case Int32:
		return protoreflect.ValueOf(int32(n.Int64()))
	case Uint32:
		return protoreflect.ValueOf(uint32(magnitude))
	case Uint64:
		return protoreflect.ValueOf(magnitude)
	case Float:
		return protoreflect.ValueOf(float32(n.Sign()) * math.Float32frombits(uint32(magnitude)))
	case Double:
		return protoreflect.ValueOf(float64(n.Sign()) * math.Float64frombits(magnitude))
	case Timestamp, Duration:
		whole, nanos := new(big.Int).QuoRem(n, nanosPerSecond, new(big.Int))
		if v.Type == Timestamp {
			whole.DivMod(n, nanosPerSecond, nanos) // Its nanos are never negative.
		}
		message := dynamicpb.NewMessage(v.Field.Message.Desc)
		message.Set(message.Descriptor().Fields().ByName("seconds"), protoreflect.ValueOf(whole.Int64()))
		message.Set(message.Descriptor().Fields().ByName("nanos"), protoreflect.ValueOf(int32(nanos.Int64())))
		return protoreflect.ValueOf(message)
	}
	return protoreflect.ValueOf(n.Int64())
}

var domains = map[Type]Set{
	Bool:      Between(0, 1),
	Enum:      Between(math.MinInt32, math.MaxInt32),
	Int32:     Between(math.MinInt32, math.MaxInt32),
	Int64:     Between(math.MinInt64, math.MaxInt64),
	Uint32:    Between(0, math.MaxUint32),
	Uint64:    span(new(big.Int), new(big.Int).SetUint64(math.MaxUint64)),
	Float:     aroundZero(Ordinal(protoreflect.ValueOf(float32(math.Inf(1))))),
	Double:    aroundZero(Ordinal(protoreflect.ValueOf(math.Inf(1)))),
	Timestamp: span(seconds(-62135596800), plus(seconds(253402300800), -1)), // The years 1 to 9999.
	Duration:  aroundZero(plus(seconds(315576000001), -1)),
}

// aroundZero returns the numbers from -radius to radius.
func aroundZero(radius *big.Int) Set { return span(new(big.Int).Neg(radius), radius) }

// Domain returns the ordinals of all values of the type, or nil if it is not ordered.
func (t Type) Domain() Set { return domains[t] }
