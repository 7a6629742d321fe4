package pbjson

import (
	"math"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// WriteBool writes true or false.
func WriteBool(e *Encoder, v bool) { e.adopt(strconv.AppendBool(e.out, v)) }

// WriteInt32 writes a number.
func WriteInt32(e *Encoder, v int32) { e.adopt(strconv.AppendInt(e.out, int64(v), 10)) }

// WriteUint32 writes a number.
func WriteUint32(e *Encoder, v uint32) { e.adopt(strconv.AppendUint(e.out, uint64(v), 10)) }

// WriteInt64 writes a number in quotes.
func WriteInt64(e *Encoder, v int64) {
	e.adopt(append(strconv.AppendInt(append(e.out, '"'), v, 10), '"'))
}

// WriteUint64 writes a number in quotes.
func WriteUint64(e *Encoder, v uint64) {
	e.adopt(append(strconv.AppendUint(append(e.out, '"'), v, 10), '"'))
}

// WriteFloat writes a number, or the name of what is not one.
func WriteFloat(e *Encoder, v float32) { e.float(float64(v), 32) }

// WriteDouble writes a number, or the name of what is not one.
func WriteDouble(e *Encoder, v float64) {
	// Most prices and readings have few decimals, and integers are quicker to format. No two
	// decimals of up to 15 digits are the same double, so one that gives v is the shortest.
	scaled := math.RoundToEven(v * 1e6)
	if size := math.Abs(v); size < 1 || size >= 1e9 || scaled/1e6 != v {
		e.float(v, 64)
		return
	}
	n, decimals := int64(scaled), 6
	for ; decimals > 0 && n%10 == 0; decimals-- {
		n /= 10
	}
	if e.adopt(strconv.AppendInt(e.out, n, 10)); decimals > 0 {
		e.adopt(slices.Insert(e.out, len(e.out)-decimals, '.'))
	}
}

func (e *Encoder) float(v float64, bits int) {
	switch {
	case math.IsNaN(v):
		e.out = append(e.out, `"NaN"`...)
	case math.IsInf(v, +1):
		e.out = append(e.out, `"Infinity"`...)
	case math.IsInf(v, -1):
		e.out = append(e.out, `"-Infinity"`...)
	default:
		e.adopt(jsontext.AppendFloat(e.out, v, bits))
	}
}

// NonZero reports whether a field without presence has to be written. Negative zero does.
func NonZero[F float32 | float64](v F) bool { return math.Float64bits(float64(v)) != 0 }

// ReadBool reads true or false.
func ReadBool(d *Decoder) bool {
	value := d.value()
	if value[0] != 't' && value[0] != 'f' {
		d.refuse(value, "bool")
	}
	return value[0] == 't'
}

// ReadInt32 reads a number, with or without quotes.
func ReadInt32(d *Decoder) int32 { return d.int32(d.value()) }

func (d *Decoder) int32(value []byte) int32 {
	if n, ok := integer(value, math.MinInt32, math.MaxInt32); ok {
		return int32(n)
	}
	return rare(d, value, new(wrapperspb.Int32Value), "int32").Value
}

// ReadUint32 reads a number, with or without quotes.
func ReadUint32(d *Decoder) uint32 {
	value := d.value()
	if n, ok := integer(value, 0, math.MaxUint32); ok {
		return uint32(n)
	}
	return rare(d, value, new(wrapperspb.UInt32Value), "uint32").Value
}

// ReadInt64 reads a number, with or without quotes.
func ReadInt64(d *Decoder) int64 {
	value := d.value()
	if n, ok := integer(value, math.MinInt64, math.MaxInt64); ok {
		return n
	}
	return rare(d, value, new(wrapperspb.Int64Value), "int64").Value
}

// ReadUint64 reads a number, with or without quotes.
func ReadUint64(d *Decoder) uint64 {
	value := d.value()
	if n, err := strconv.ParseUint(string(digits(value)), 10, 64); err == nil {
		return n
	}
	return rare(d, value, new(wrapperspb.UInt64Value), "uint64").Value
}

func integer(value []byte, lowest, highest int64) (int64, bool) {
	n, err := strconv.Atoi(string(digits(value))) // Quicker than ParseInt.
	return int64(n), err == nil && lowest <= int64(n) && int64(n) <= highest
}

// digits takes the quotes off an integer, unless that would let strconv accept
// what JSON does not: a plus sign or a leading zero.
func digits(value []byte) []byte {
	if value[0] == '"' && (value[1] > '0' || string(value) == `"0"` || value[1] == '-' && value[2] > '0') {
		return value[1 : len(value)-1]
	}
	return value
}

// ReadFloat reads a number, with or without quotes, or the name of what is not one.
func ReadFloat(d *Decoder) float32 {
	value := d.value()
	if f, err := strconv.ParseFloat(string(value), 32); err == nil {
		return float32(f)
	}
	return rare(d, value, new(wrapperspb.FloatValue), "float").Value
}

// ReadDouble reads a number, with or without quotes, or the name of what is not one.
func ReadDouble(d *Decoder) float64 {
	value := d.value()
	if f, err := strconv.ParseFloat(string(value), 64); err == nil {
		return f
	}
	return rare(d, value, new(wrapperspb.DoubleValue), "double").Value
}
