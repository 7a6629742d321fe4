package ceattr

import (
	"strings"
	"time"
)

// parseTimestamp reads RFC 3339 exactly. time.Parse alone refuses t, z and
// leap seconds, and accepts one-digit hours, comma fractions and offsets past 23:59.
func parseTimestamp(text string) (time.Time, error) {
	const secondsAt, fractionAt = len("2006-01-02T15:04:"), len("2006-01-02T15:04:05")
	refuse := func() (time.Time, error) {
		return time.Time{}, mismatch(KindTimestamp, text, "use RFC 3339, such as 2027-01-02T15:04:05Z")
	}
	if len(text) <= fractionAt || text[secondsAt-1] != ':' || text[fractionAt] == ',' {
		return refuse()
	}
	offset := text[len(text)-len("+01:00"):]
	hasOffset := offset[0] == '+' || offset[0] == '-'
	if hours, minutes := offset[1:3], offset[4:]; hasOffset && (hours > "23" || minutes > "59") {
		return refuse()
	}
	normal, leap := text, time.Duration(0)
	if text[len("2006-01-02")] == 't' || text[len(text)-1] == 'z' {
		if normal = strings.ToUpper(text); len(normal) != len(text) {
			return refuse()
		}
	}
	if normal[secondsAt:fractionAt] == "60" {
		normal, leap = normal[:secondsAt]+"59"+normal[fractionAt:], time.Second
	}
	t, err := time.Parse(time.RFC3339, normal)
	if err != nil {
		return refuse()
	}
	return t.Add(leap), nil
}
