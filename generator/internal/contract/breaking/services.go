package breaking

import (
	"slices"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// part is one step of a comparison: an event, or a message in a payload. A message
// is compared once however many events contain it, so the parts form a graph.
type part struct {
	// findings are indexes into those of the comparison.
	findings []int
	contains []*part
}

// receiver is a service in one of the two versions.
type receiver struct {
	service string
	side    Side
}

// beginEvent starts the part for two versions of an event. now is nil if the event was removed.
func (c *comparison) beginEvent(old, now *model.Event) {
	c.current = &part{}
	receivedBy := func(services []*model.Service, side Side) {
		for _, service := range services {
			r := receiver{string(service.Desc.FullName()), side}
			c.received[r] = append(c.received[r], c.current)
		}
	}
	if now == nil {
		// No new service can list the event, but those that did will still meet it in a broker.
		receivedBy(old.Receivers, both)
		return
	}
	receivedBy(old.Receivers, OldReceivers)
	receivedBy(now.Receivers, NewReceivers)
}

// nameServices gives each finding the services that receive an event with it, on a side that it breaks.
func (c *comparison) nameServices() {
	for r, events := range c.received {
		seen := map[*part]bool{}
		for pending := slices.Clone(events); len(pending) > 0; {
			next := pending[0]
			if pending = pending[1:]; seen[next] {
				continue
			}
			seen[next], pending = true, append(pending, next.contains...)
			for _, index := range next.findings {
				if finding := &c.findings[index]; finding.Breaks&r.side != 0 {
					finding.Services = append(finding.Services, r.service)
				}
			}
		}
	}
	for i := range c.findings {
		slices.Sort(c.findings[i].Services)
		c.findings[i].Services = slices.Compact(c.findings[i].Services)
	}
}
