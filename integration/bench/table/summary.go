package main

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
)

// headlines are the lines of the summary. Each takes the rows of one peer whose work matches a pattern.
var headlines = []struct{ title, pattern, peer string }{
	{"JSON event, round trip", `^RoundTripJSON `, "sdk-go"},
	{"Protobuf event, round trip", `^RoundTripProtobuf `, "sdk-go"},
	{"Protobuf event, round trip", `^RoundTripProtobuf `, "sdk-go+vtprotobuf+pgv"},
	{"HTTP", `^HTTP `, "sdk-go"},
	{"HTTP, batches of 100", `^HTTPBatch100 `, "sdk-go"},
	{"JetStream and Kafka: send one", `^BrokerSend .*(one-by-one|senders)$`, "sdk-go"},
	{"JetStream and Kafka: send 100", `^BrokerSend .*per-call$`, "sdk-go"},
	{"JetStream and Kafka: consume", `^BrokerConsume `, "sdk-go"},
	{"JetStream and Kafka: consume", `^BrokerConsume `, "bare"},
	{"PostgreSQL: send one", `^Postgres send-1-`, "River"},
	{"PostgreSQL: send one", `^Postgres send-1-`, "Watermill"},
	{"PostgreSQL: send 100", `^Postgres send-100-`, "River"},
	{"PostgreSQL: send 100", `^Postgres send-100-`, "Watermill"},
	{"PostgreSQL: consume", `^Postgres consume$`, "River"},
	{"PostgreSQL: consume", `^Postgres consume$`, "Watermill"},
	{"PostgreSQL: consume, 5 ms handler", `^Postgres consume-5ms`, "River"},
	{"PostgreSQL: consume, 5 ms handler", `^Postgres consume-5ms`, "Watermill"},
	{"PostgreSQL: outbox to JetStream", `^Postgres relay`, "Watermill"},
}

// summary is the ratios of one headline. Its mean is the geometric one.
type summary struct {
	title, peer       string
	least, mean, most float64
}

func summarise(rows []row) ([]summary, error) {
	var summaries []summary
	for _, h := range headlines {
		pattern := regexp.MustCompile(h.pattern)
		var ratios []float64
		logs := 0.0
		for _, r := range rows {
			if r.peer == h.peer && pattern.MatchString(r.work) {
				ratios = append(ratios, r.ratio())
				logs += math.Log(r.ratio())
			}
		}
		if len(ratios) == 0 {
			return nil, fmt.Errorf("no benchmark compares %q with %s", h.title, h.peer)
		}
		mean := math.Exp(logs / float64(len(ratios)))
		summaries = append(summaries, summary{h.title, h.peer, slices.Min(ratios), mean, slices.Max(ratios)})
	}
	return summaries, nil
}

func summaryTable(summaries []summary) string {
	var text strings.Builder
	text.WriteString("| Work | Against | Times as fast | Range |\n|---|---|--:|--:|\n")
	for _, s := range summaries {
		spread := ""
		if s.least != s.most {
			spread = times(s.least) + "–" + times(s.most)
		}
		fmt.Fprintf(&text, "| %s | %s | %s | %s |\n", s.title, s.peer, times(s.mean), spread)
	}
	return text.String()
}

// times formats a ratio with no more digits than a benchmark can tell apart.
func times(ratio float64) string {
	switch {
	case ratio < 1:
		return fmt.Sprintf("%.2f", ratio)
	case ratio < 10:
		return fmt.Sprintf("%.1f", ratio)
	}
	return fmt.Sprintf("%.0f", ratio)
}
