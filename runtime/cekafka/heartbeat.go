package cekafka

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// heartbeatHook keeps a member that is cut off or frozen from starting handler calls
// once the group may have given its partitions to another. The client only reports
// them as lost after it has retried for a whole session timeout, which is too late.
type heartbeatHook struct{ member *member }

// OnBrokerE2E implements [kgo.HookBrokerE2E].
func (h heartbeatHook) OnBrokerE2E(_ kgo.BrokerMetadata, key int16, request kgo.BrokerE2E) {
	if request.Err() != nil {
		return
	}
	switch kmsg.Key(key) {
	case kmsg.Heartbeat, kmsg.ConsumerGroupHeartbeat:
		h.member.renewSession(time.Now().Add(-request.DurationE2E()))
	case kmsg.SyncGroup:
		h.member.renewSession(time.Now()) // The broker holds this request, and renews the session as it answers.
	}
}

// renewSession lets handler calls start for four fifths of the session timeout,
// so that the last ones have time to return.
func (m *member) renewSession(renewed time.Time) {
	timeout := m.client.OptValue(kgo.SessionTimeout).(time.Duration)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.deadline = renewed.Add(timeout * 4 / 5)
	for _, p := range m.partitions {
		p.claim.SetDeadline(m.deadline)
	}
}
