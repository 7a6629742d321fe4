// Package benchpb has the benchmarks' schemas, and seeded payloads of any size.
package benchpb

import (
	"fmt"
	"math"
	"math/rand/v2"
	"sort"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/codec"
)

//go:generate go run ../peergen bench.proto

// SampleTicket returns a valid Ticket of about size bytes as JSON.
func SampleTicket(size int) *Ticket {
	return closest(size, func(random *rand.Rand, comments int) *Ticket {
		ticket := &Ticket{
			Id: uuid(random), Title: prose(random, 7), Requester: email(random), Status: Ticket_STATUS_WAITING,
			Language: "en-GB", Tags: []string{"billing", "urgent"}, OpenedAt: instant(random),
		}
		for range comments {
			ticket.Comments = append(ticket.Comments, &Ticket_Comment{
				Author: email(random), Body: prose(random, 10+random.IntN(40)), WrittenAt: instant(random), Internal: random.IntN(4) == 0,
			})
		}
		return ticket
	})
}

// SampleTelemetry returns a valid Telemetry of about size bytes as JSON.
func SampleTelemetry(size int) *Telemetry {
	return closest(size, func(random *rand.Rand, extra int) *Telemetry {
		telemetry := &Telemetry{Id: "van-2291", Sequence: 1 + random.Uint64N(1<<56), StartedAt: instant(random)}
		for range extra + 1 {
			reading := &Telemetry_Reading{
				OffsetMicros: random.Int64N(1e9), Latitude: math.Round(random.Float64()*90e6) / 1e6, Longitude: random.Float64()*360 - 180,
				Speed: random.Float32() * 40, Battery: random.Uint32N(101),
			}
			for range 4 + random.IntN(5) {
				reading.Vibration = append(reading.Vibration, random.Int32N(4000)-2000)
			}
			telemetry.Readings = append(telemetry.Readings, reading)
		}
		return telemetry
	})
}

// SampleRollout returns a valid Rollout of about size bytes as JSON.
func SampleRollout(size int) *Rollout {
	return closest(size, func(random *rand.Rand, parts int) *Rollout {
		tree := []*Rollout_Component{component(random)}
		for i := range parts {
			// Two parts to a component, so 50 KB is nine components deep.
			parent, part := tree[i/2], component(random)
			if parent.Parts == nil {
				parent.Parts = map[string]*Rollout_Component{}
			}
			parent.Parts[fmt.Sprint("part-", i)], tree = part, append(tree, part)
		}
		return &Rollout{Id: uuid(random), Stage: "production", Root: tree[0]}
	})
}

func component(random *rand.Rand) *Rollout_Component {
	probe := &Rollout_Probe{Target: &Rollout_Probe_Path{Path: "/healthz"}, Period: durationpb.New(time.Duration(1+random.IntN(60)) * 500 * time.Millisecond)}
	if random.IntN(2) == 0 {
		probe.Target = &Rollout_Probe_Port{Port: 1024 + random.Uint32N(9000)}
	}
	return &Rollout_Component{
		Host: fmt.Sprintf("node-%d.eu.example.com", random.IntN(900)), Replicas: proto.Int32(random.Int32N(12)), Probe: probe,
		Labels: map[string]string{"team": pick(random, names), "tier": "backend", "version": fmt.Sprint("1.", random.IntN(40))},
	}
}

// closest builds the payload with the number of repeated parts that comes nearest to size.
func closest[M proto.Message](size int, build func(random *rand.Rand, parts int) M) M {
	with := func(parts int) M { return build(rand.New(rand.NewPCG(1, uint64(size))), parts) }
	excess := func(parts int) int {
		text, _ := new(codec.Codec).EncodeJSON(with(parts)) // protojson's spacing varies between builds.
		return len(text) - size
	}
	parts := sort.Search(size/100, func(parts int) bool { return excess(parts) >= 0 })
	if parts > 0 && -excess(parts-1) < excess(parts) {
		parts--
	}
	return with(parts)
}

var (
	names = strings.Fields("billing search ledger mobile edge growth")
	words = append(strings.Fields(`the a we you it and to of was not when after again invoice refund account export page upload
		settings charged twice missing error shows please thanks could check yesterday customer replied attached works now`),
		"café", `"Retry"`, "fixed.\n")
)

func pick(random *rand.Rand, from []string) string { return from[random.IntN(len(from))] }

func prose(random *rand.Rand, length int) string {
	text := make([]string, length)
	for i := range text {
		text[i] = pick(random, words)
	}
	return strings.Join(text, " ")
}

func email(random *rand.Rand) string {
	return fmt.Sprintf("%s.%d@example.com", pick(random, names), random.IntN(100))
}

func uuid(random *rand.Rand) string {
	return fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x", random.Uint32(), random.IntN(1<<16), random.IntN(1<<12), random.IntN(1<<12), random.Int64N(1<<48))
}

func instant(random *rand.Rand) *timestamppb.Timestamp {
	return timestamppb.New(time.UnixMilli(1_790_000_000_000 + random.Int64N(1e10)))
}
