package codec

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

func writeTimestamp(e *Encoder, m *timestamppb.Timestamp) {
	if err := m.CheckValid(); err != nil {
		e.fail("%v", err)
		return
	}
	out := time.Unix(m.Seconds, 0).UTC().AppendFormat(append(e.out, '"'), time.RFC3339)
	e.setOutput(append(appendFraction(out[:len(out)-len("Z")], m.Nanos), `Z"`...))
}

func readTimestamp(d *Decoder, m *timestamppb.Timestamp) {
	value := d.value()
	text := d.unquote(value)
	// Package time drops a tenth digit of the fraction, where protojson refuses it.
	_, fraction, _ := bytes.Cut(text, []byte("."))
	tooPrecise := len(fraction) > 9 && len(bytes.TrimLeft(fraction[:10], "0123456789")) == 0
	var t time.Time
	if t.UnmarshalText(text) != nil || tooPrecise {
		refuseTimestamp(d, value, string(text))
		return
	}
	if m.Seconds, m.Nanos = t.Unix(), int32(t.Nanosecond()); !m.IsValid() {
		d.refuse(value, "timestamp (years 1 to 9999)")
	}
}

func refuseTimestamp(d *Decoder, value []byte, text string) {
	if _, err := time.Parse("2006-01-02T15:04:05", strings.Replace(text, " ", "T", 1)); err == nil {
		d.fail("%s has no time zone, so it could mean several instants; it needs Z or an offset such as +01:00", excerpt(value))
	} else {
		d.refuse(value, "timestamp (RFC 3339)")
	}
}

func writeDuration(e *Encoder, m *durationpb.Duration) {
	if err := m.CheckValid(); err != nil {
		e.fail("%v", err)
		return
	}
	seconds, nanos := m.Seconds, m.Nanos
	e.out = append(e.out, '"')
	if seconds < 0 || nanos < 0 {
		e.out, seconds, nanos = append(e.out, '-'), -seconds, -nanos
	}
	e.setOutput(append(appendFraction(strconv.AppendInt(e.out, seconds, 10), nanos), `s"`...))
}

func readDuration(d *Decoder, m *durationpb.Duration) {
	value := d.value()
	text, ok := bytes.CutSuffix(d.unquote(value), []byte("s"))
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	seconds, err := strconv.ParseUint(string(whole), 10, 32)
	var nanos uint64
	if err == nil && len(fraction) > 0 {
		nanos, err = strconv.ParseUint(string(fraction), 10, 32)
	}
	if !ok || err != nil || len(fraction) > 9 || whole[0] == '0' && len(whole) > 1 {
		readUnusualDuration(d, value, m)
		return
	}
	m.Seconds, m.Nanos = int64(seconds), int32(nanos)*int32(math.Pow10(9-len(fraction)))
}

// readUnusualDuration reads a duration as Go writes it, such as "1h0m0s", or any form that protojson takes.
func readUnusualDuration(d *Decoder, value []byte, m *durationpb.Duration) {
	// Plain seconds stay with protojson, which refuses a fraction that package time would round.
	if text := d.unquote(value); bytes.ContainsAny(text, "hmnuµμ") {
		if parsed, err := time.ParseDuration(string(text)); err == nil {
			m.Seconds, m.Nanos = int64(parsed/time.Second), int32(parsed%time.Second)
			return
		}
	}
	askProtojson(d, value, m, `duration (such as "1.5s" or "1h30m")`)
}

// appendFraction writes 0, 3, 6 or 9 digits.
func appendFraction(out []byte, nanos int32) []byte {
	if nanos == 0 {
		return out
	}
	// A leading 1 keeps the zeros after it, and then becomes the point.
	padded, point := 1e9+int64(nanos), len(out)
	for padded%1000 == 0 {
		padded /= 1000
	}
	out = strconv.AppendInt(out, padded, 10)
	out[point] = '.'
	return out
}
