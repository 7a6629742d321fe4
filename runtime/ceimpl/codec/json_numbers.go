package codec

import (
	"math"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

func (e *Encoder) jsonDouble(v float64) {
	// Most prices and readings have at most six decimals, and are quicker to format as an integer
	// with a point inserted. The text is the same as the usual one, because only one decimal number
	// of up to 15 digits can round to a given double.
	scaled := math.RoundToEven(v * 1e6)
	if size := math.Abs(v); size < 1 || size >= 1e9 || scaled/1e6 != v {
		e.jsonFloat(v, 64)
		return
	}
	n, decimals := int64(scaled), 6
	for ; decimals > 0 && n%10 == 0; decimals-- {
		n /= 10
	}
	if e.setOutput(strconv.AppendInt(e.out, n, 10)); decimals > 0 {
		e.setOutput(slices.Insert(e.out, len(e.out)-decimals, '.'))
	}
}

// jsonFloat writes a number, or "NaN", "Infinity" or "-Infinity".
func (e *Encoder) jsonFloat(v float64, bits int) {
	switch {
	case math.IsNaN(v):
		e.out = append(e.out, `"NaN"`...)
	case math.IsInf(v, +1):
		e.out = append(e.out, `"Infinity"`...)
	case math.IsInf(v, -1):
		e.out = append(e.out, `"-Infinity"`...)
	default:
		e.setOutput(jsontext.AppendFloat(e.out, v, bits))
	}
}

// jsonBool reads true or false.
func (d *Decoder) jsonBool() bool {
	value := d.value()
	if value[0] != 't' && value[0] != 'f' {
		d.refuse(value, "bool")
	}
	return value[0] == 't'
}

// jsonInt32 reads a number, with or without quotes.
func (d *Decoder) jsonInt32() int32 { return d.parseInt32(d.value()) }

func (d *Decoder) parseInt32(value []byte) int32 {
	if n, ok := integer(value, math.MinInt32, math.MaxInt32); ok {
		return int32(n)
	}
	return askProtojson(d, value, new(wrapperspb.Int32Value), "int32").Value
}

// jsonUint32 reads a number, with or without quotes.
func (d *Decoder) jsonUint32() uint32 {
	value := d.value()
	if n, ok := integer(value, 0, math.MaxUint32); ok {
		return uint32(n)
	}
	return askProtojson(d, value, new(wrapperspb.UInt32Value), "uint32").Value
}

// jsonInt64 reads a number, with or without quotes.
func (d *Decoder) jsonInt64() int64 {
	value := d.value()
	if n, ok := integer(value, math.MinInt64, math.MaxInt64); ok {
		return n
	}
	return askProtojson(d, value, new(wrapperspb.Int64Value), "int64").Value
}

// jsonUint64 reads a number, with or without quotes.
func (d *Decoder) jsonUint64() uint64 {
	value := d.value()
	if n, err := strconv.ParseUint(string(digits(value)), 10, 64); err == nil {
		return n
	}
	return askProtojson(d, value, new(wrapperspb.UInt64Value), "uint64").Value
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

// jsonFloat reads a number, with or without quotes, or "NaN", "Infinity" or "-Infinity".
func (d *Decoder) jsonFloat() float32 {
	value := d.value()
	if f, err := strconv.ParseFloat(string(value), 32); err == nil {
		return float32(f)
	}
	return askProtojson(d, value, new(wrapperspb.FloatValue), "float").Value
}

// jsonDouble reads a number, with or without quotes, or "NaN", "Infinity" or "-Infinity".
func (d *Decoder) jsonDouble() float64 {
	value := d.value()
	if f, err := strconv.ParseFloat(string(value), 64); err == nil {
		return f
	}
	return askProtojson(d, value, new(wrapperspb.DoubleValue), "double").Value
}
