package lenient

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
)

var (
	// Thirteen digits cover the years 2001 to 2286. Other lengths could be seconds or a date.
	unixMilliseconds = regexp.MustCompile(`^[1-9]\d{12}$`)
	// The groups are the date, the hours and minutes, the seconds, and the zone.
	dateAndTime = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[Tt ](\d\d:\d\d)(:\d\d(?:[.,]\d+)?)? ?(.*)$`)
	// An offset wins over a name beside it, as in Java's +01:00[Europe/Paris] and Go's +0100 CET.
	zoneOffset = regexp.MustCompile(`^(?:GMT|UTC?)?([+-]\d\d)(?::?(\d\d))?(?:\[.*\]| \S+)?$`)
	zoneUTC    = regexp.MustCompile(`^(?i:Z|\[?(?:Etc/)?(?:GMT|UTC?)\]?|Z\[.*\])$`)
	zoneName   = regexp.MustCompile(`^\[?([A-Z]{3,4}|[A-Z]\w+(?:/[\w+-]+){1,2})\]?$`)
)

// rfc3339 rewrites a time in that format. It returns "" and false unless text names exactly one instant.
func rfc3339(text string) (string, bool) {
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
		milliseconds, err := strconv.ParseInt(text, 10, 64)
		return time.UnixMilli(milliseconds), err == nil
	}
	parts := dateAndTime.FindStringSubmatch(text)
	if parts == nil {
		const httpDate = "Mon, 2 Jan 2006 15:04:05 GMT"
		t, err := time.Parse(httpDate, text)
		return t, err == nil
	}
	seconds := strings.Replace(cmp.Or(parts[3], ":00"), ",", ".", 1)
	local, zone := parts[1]+"T"+parts[2]+seconds, parts[4]
	withOffset := func(offset string) (time.Time, bool) {
		t, err := ceattr.String(local + offset).Timestamp()
		return t, err == nil
	}
	if zoneUTC.MatchString(zone) {
		return withOffset("Z")
	}
	if offset := zoneOffset.FindStringSubmatch(zone); offset != nil {
		return withOffset(offset[1] + ":" + cmp.Or(offset[2], "00"))
	}
	if name := zoneName.FindStringSubmatch(zone); name != nil {
		if clock, ok := withOffset("Z"); ok {
			return inZone(clock, name[1])
		}
	}
	return time.Time{}, false
}

// inZone returns the instant at which the clocks of a zone show what clock shows in UTC.
// There is none if the machine does not know the zone, or the clocks skip or repeat that time.
func inZone(clock time.Time, name string) (instant time.Time, ok bool) {
	location, err := time.LoadLocation(name)
	if err != nil {
		return time.Time{}, false
	}
	const day = 24 * time.Hour
	for _, nearby := range []time.Time{clock.Add(-day), clock.Add(day)} {
		_, offset := nearby.In(location).Zone()
		candidate := clock.Add(-time.Duration(offset) * time.Second)
		abbreviation, actual := candidate.In(location).Zone()
		// In summer, "CET" could mean either the winter offset or the zone of that name.
		if actual != offset || !strings.Contains(name, "/") && abbreviation != name {
			continue
		}
		if ok && !candidate.Equal(instant) {
			return time.Time{}, false
		}
		instant, ok = candidate, true
	}
	return instant, ok
}
