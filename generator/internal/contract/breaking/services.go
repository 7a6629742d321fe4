package breaking

import (
	"slices"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
)

// step is the comparison of one event, or of one message in a payload. A message is compared once
// however many events contain it, so the steps form a graph, which leads from a service to its findings.
type step struct {
	// findings are indexes into comparison.findings.
	findings []int
	contains []*step
}

// receiver is a service in one of the two versions.
type receiver struct {
	service string
	side    Side
}

// beginEvent starts the step for two versions of an event. now is nil if the event was removed.
func (c *comparison) beginEvent(old, now *model.Event) {
	c.current = &step{}
	receivedBy := func(services []*model.Service, side Side) {
		for _, service := range services {
			r := receiver{string(service.Desc.FullName()), side}
			c.received[r] = append(c.received[r], c.current)
		}
	}
	if now == nil {
		// No new service can list a removed event. But those that listed it may still get one from a broker after their upgrade.
		receivedBy(old.Receivers, bothSides)
		return
	}
	receivedBy(old.Receivers, OldReceivers)
	receivedBy(now.Receivers, NewReceivers)
}

// addServicesToFindings fills in the Services of each finding: those that receive an affected event, in a version that it breaks.
func (c *comparison) addServicesToFindings() {
	for r, events := range c.received {
		seen := map[*step]bool{}
		for pending := slices.Clone(events); len(pending) > 0; pending = pending[1:] {
			next := pending[0]
			if seen[next] {
				continue
			}
			seen[next] = true
			pending = append(pending, next.contains...)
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
