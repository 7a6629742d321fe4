package transporttest

import (
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

var chaosSeed = flag.Uint64("transporttest.seed", 1, "the seed for the faults of a chaos run")

// RunChaos sends events to two consumer processes while faults of every kind
// happen in a random order: kills, deploys, broker restarts and outages, among
// calls that hang or fail. It checks that nothing is lost, that each key is in
// order, and that only the events that fail for good are dead letters.
//
// Each kind of fault happens once, and once more for every 10,000 events. From
// that size on there is also an event that ends the process.
func RunChaos(t *testing.T, b Broker) {
	c := &chaos{T: t, broker: b, ledger: NewLedger(nil), journal: newJournal(t)}
	c.random = rand.New(rand.NewPCG(*chaosSeed, 0))
	total, topic := *eventCount, b.NewTopic(t)
	c.order = childOrder{Address: topic.Address(), Journal: c.journal.path, OutageFile: filepath.Join(t.TempDir(), "outage")}
	deserved := isPoison
	if total >= 10_000 {
		const culprit = 5000
		c.order.CrashOn = "5000"
		deserved = func(number int) bool { return number == culprit || isPoison(number) }
	}

	faults := slices.Repeat([]func(){c.kill, c.deploy, c.restartBroker, c.outage}, 1+total/10_000)
	c.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	c.processes = []*process{startProcess(t, c.order), startProcess(t, c.order)}
	for round, fault := range faults {
		from, to := total*round/len(faults), total*(round+1)/len(faults)
		handled := c.ledger.Count()
		filled := Background(t, func(context.Context) error { Fill(t, topic, from, to, Keys(50)); return nil })
		// The fault comes while events flow, and before the last one has been worked off.
		c.superviseUntil("events are handled", func() bool { return c.ledger.Count() > handled })
		fault()
		Check(t, filled.Wait())
	}

	// A broker's count of what is pending can come from a replica that lags, so the
	// run is over only when the journal also has every event.
	wanted := 0
	for number := range total {
		if !deserved(number) {
			wanted++
		}
	}
	observer := Open(t, topic, Billing, defaults)
	defer c.ledger.Account(t, observer, total, deserved)
	for c.ledger.Count() < wanted {
		handled := c.ledger.Count()
		c.superviseUntil("more events are handled", func() bool { return c.ledger.Count() > handled })
	}
	c.superviseUntil("the backlog is empty", func() bool {
		status, err := observer.Status(t.Context())
		return err == nil && status.Backlog == 0 && int(status.DeadLetters) >= total-wanted
	})
	for _, p := range c.processes {
		p.stop(t)
	}
}

type chaos struct {
	*testing.T
	broker    Broker
	random    *rand.Rand
	order     childOrder
	processes []*process
	journal   *journal
	ledger    *Ledger
}

// superviseUntil restarts the processes that have ended, until condition is true.
func (c *chaos) superviseUntil(what string, condition func() bool) {
	c.Helper()
	Eventually(c.T, what, func() bool {
		for i, p := range c.processes {
			if p.hasEnded() {
				c.processes[i] = startProcess(c.T, c.order)
			}
		}
		c.journal.copyTo(c.T, c.ledger)
		return condition()
	})
}

// kill ends one process or both.
func (c *chaos) kill() {
	c.Log("kill")
	for _, p := range c.processes[:1+c.random.IntN(len(c.processes))] {
		p.kill()
	}
}

func (c *chaos) deploy() {
	c.Log("deploy")
	for i, old := range c.processes {
		c.processes[i] = startProcess(c.T, c.order)
		old.stop(c.T)
	}
}

func (c *chaos) restartBroker() {
	c.Log("broker restart")
	c.broker.Stop(c.T)
	c.pause()
	c.broker.Start(c.T)
}

func (c *chaos) outage() {
	c.Log("outage")
	Check(c.T, os.WriteFile(c.order.OutageFile, nil, 0o600))
	c.pause()
	Check(c.T, os.Remove(c.order.OutageFile))
}

// pause lets a fault last for up to two seconds.
func (c *chaos) pause() { time.Sleep(time.Duration(200+c.random.IntN(1800)) * time.Millisecond) }
