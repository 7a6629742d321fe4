package cenats

import (
	"cmp"
	"errors"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// ConsumerConfig names a consumer. Stream and Durable suffice.
type ConsumerConfig struct {
	// Stream is the stream to read, which has to exist.
	Stream string
	// Durable is the name under which the server keeps the consumer's position.
	// Processes with the same name share the events. A durable that does not exist
	// is created, and starts at the stream's first message. It is never deleted.
	Durable string

	// FilterSubjects limits a new durable to some of the stream's subjects. If it
	// is set, an existing durable has to have the same.
	FilterSubjects []string
	// AckWait is how long after a crash a new durable delivers the lost process's
	// events again. It does not limit handlers. The default is 10 s.
	AckWait time.Duration

	// DeadLetterPrefix begins the subjects of dead letters, which go on with Stream
	// and Durable. The default is "_DEADLETTER". If no stream captures them, one
	// named Stream + "_DEADLETTERS" is created, in which nothing expires.
	DeadLetterPrefix string

	// Policy sets concurrency, retries and the drain timeout.
	Policy cedelivery.Policy
}

func (cfg *ConsumerConfig) resolve() error {
	cfg.AckWait = cmp.Or(cfg.AckWait, 10*time.Second)
	cfg.DeadLetterPrefix = cmp.Or(cfg.DeadLetterPrefix, "_DEADLETTER")
	if cfg.AckWait < 0 {
		return errors.New("ConsumerConfig.AckWait is negative")
	}
	return cmp.Or(checkName("Stream", cfg.Stream), checkName("Durable", cfg.Durable), checkPrefix(cfg.DeadLetterPrefix))
}
