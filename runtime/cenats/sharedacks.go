package cenats

import (
	"context"
	"fmt"
	"math"
)

// reportSharedAcks looks for a stream and durable with the same names in another
// JetStream domain. The server's subjects for acknowledgements name no domain and
// cross leaf nodes, so each durable would take the other's for its own. No client
// can prevent that, so this tells the operator.
func (s *session) reportSharedAcks(ctx context.Context) {
	conn := s.js.Conn()
	inbox, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return
	}
	defer inbox.Unsubscribe() //nolint:errcheck // It fails only on a closed connection.

	// Every durable that gets this answers it, and none has a message with that sequence.
	subject := fmt.Sprintf("$JS.ACK.%s.%s.1.%d.1.1.0", s.cfg.Stream, s.cfg.Durable, int64(math.MaxInt64))
	if conn.PublishRequest(subject, inbox.Subject, bodyInProgress) != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	for range 2 {
		if _, err := inbox.NextMsgWithContext(ctx); err != nil {
			return
		}
	}
	s.feed.Policy().Logger.ErrorContext(ctx, "another JetStream domain has a stream and durable with the same names, "+
		"and the server gives each the other's acknowledgements, which can lose events; "+
		"use different names, or deny $JS.ACK.> in both directions on the leaf node connection")
}
