package lenient

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
)

var (
	// unixMilliseconds matches a number with 13 digits before the point, also as a float prints it.
	// Those are the years 2001 to 2286. A number of another length could be seconds or a date.
	unixMilliseconds = regexp.MustCompile(`^[1-9](\d{12}(\.\d+)?|(\.\d+)?[eE]\+?12)$`)
	// The groups of dateAndTime are the date, the hours and minutes, the seconds, and the zone.
	dateAndTime = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[Tt ](\d\d:\d\d)(:\d\d(?:[.,]\d+)?)? ?(.*)$`)
	// zoneUTC includes +00:00Z, which Python programs write by adding a Z to isoformat().
	zoneUTC = regexp.MustCompile(`^(?i:Z|\+00:00Z|Z\[.*\]|\[?(?:Etc/)?(?:GMT|UTC?)\]?)$`)
	// The groups of zoneOffset are the sign, the hours and the minutes. An offset wins over
	// what follows it, as in Java's +01:00[Europe/Paris] and Go's +0100 CET m=+0.5.
	zoneOffset = regexp.MustCompile(`^(?:GMT|UTC?)?([+-])(\d\d?)(?::?(\d\d))?(?:\[.*\]| \S+(?: m=\S+)?)?$`)
	zoneName   = regexp.MustCompile(`^\[?([A-Z]{3,4}|[A-Z]\w+(?:/[\w+-]+){1,2})\]?$`)
)

// otherLayouts are the formats that do not start with an RFC 3339 date, but do give an offset.
var otherLayouts = []string{
	"20060102T150405Z0700",           // The basic format of ISO 8601.
	"Mon, 2 Jan 2006 15:04:05 GMT",   // HTTP.
	"Mon, 2 Jan 2006 15:04:05 -0700", // Email.
	"Mon Jan 2 15:04:05 UTC 2006",    // Java's Date.toString.
	"Mon Jan 2 15:04:05 GMT 2006",
}

// offsetOfAbbreviation has common abbreviations that stand for only one offset, and that
// time.LoadLocation does not know. CST, IST, BST and PST are missing because each stands for several.
var offsetOfAbbreviation = map[string]string{
	"WEST": "+01:00", "CEST": "+02:00", "EEST": "+03:00", "MSK": "+03:00",
	"HKT": "+08:00", "SGT": "+08:00", "JST": "+09:00", "KST": "+09:00",
	"AEST": "+10:00", "AEDT": "+11:00", "NZST": "+12:00", "NZDT": "+13:00",
	"EDT": "-04:00", "MDT": "-06:00", "PDT": "-07:00",
}

// toRFC3339 rewrites a time in that format. It returns "" and false unless text names exactly one instant.
func toRFC3339(text string) (string, bool) {
	const longestTime = 128
	t, err := ceattr.String(text).Timestamp()
	ok := err == nil
	if !ok && len(text) <= longestTime {
		t, ok = parseTime(strings.TrimSpace(text))
	}
	if !ok || !format.CanWriteTime(t) {
		return "", false
	}
	return ceattr.Timestamp(t).String(), true
}

func parseTime(text string) (time.Time, bool) {
	if unixMilliseconds.MatchString(text) {
		milliseconds, err := strconv.ParseFloat(text, 64)
		return time.UnixMicro(int64(math.Round(milliseconds * 1000))), err == nil
	}
	if parts := dateAndTime.FindStringSubmatch(text); parts != nil {
		seconds := strings.Replace(cmp.Or(parts[3], ":00"), ",", ".", 1)
		return parseWithZone(parts[1]+"T"+parts[2]+seconds, parts[4])
	}
	for _, layout := range otherLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// parseWithZone returns the instant that local, an RFC 3339 time without its offset, stands for in zone.
func parseWithZone(local, zone string) (time.Time, bool) {
	withOffset := func(offset string) (time.Time, bool) {
		t, err := ceattr.String(local + offset).Timestamp()
		return t, err == nil
	}
	if zoneUTC.MatchString(zone) {
		return withOffset("Z")
	}
	if offset, ok := offsetOfAbbreviation[zone]; ok {
		return withOffset(offset)
	}
	if parts := zoneOffset.FindStringSubmatch(zone); parts != nil {
		return withOffset(fmt.Sprintf("%s%02s:%02s", parts[1], parts[2], parts[3]))
	}
	if name := zoneName.FindStringSubmatch(zone); name != nil {
		if clock, ok := withOffset("Z"); ok {
			return inZone(clock, name[1])
		}
	}
	return time.Time{}, false
}

// inZone takes the date and time of day in clock as local time in the named zone, and returns
// that instant. It fails if the machine does not know the zone, or if a change to or from
// daylight saving time skips or repeats that local time.
func inZone(clock time.Time, name string) (instant time.Time, ok bool) {
	location, err := time.LoadLocation(name)
	if err != nil {
		return time.Time{}, false
	}
	isAbbreviation := !strings.Contains(name, "/")
	// The zone's offset at that time is the one of the day before, or the one of the day after.
	const day = 24 * time.Hour
	for _, nearby := range []time.Time{clock.Add(-day), clock.Add(day)} {
		_, offset := nearby.In(location).Zone()
		candidate := clock.Add(-time.Duration(offset) * time.Second)
		actualAbbreviation, actualOffset := candidate.In(location).Zone()
		// In summer, "CET" could mean either the winter offset or the zone of that name.
		if actualOffset != offset || (isAbbreviation && actualAbbreviation != name) {
			continue
		}
		if ok && !candidate.Equal(instant) {
			return time.Time{}, false
		}
		instant, ok = candidate, true
	}
	return instant, ok
}
