package cenats

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// ConsumerConfig names a consumer. Only Stream and Durable are required.
type ConsumerConfig struct {
	// Stream is the stream to read, which has to exist.
	Stream string
	// Durable is the name under which the server keeps the consumer's position.
	// A durable that does not exist is created, and it is never deleted.
	//
	// Of the processes that use one name, one reads and the others stand by to
	// take over, which keeps the events of each key in order.
	Durable string

	// Unordered makes all processes of the durable read at once and share its
	// events. Events of one key can then be handled at the same time, or out of order.
	Unordered bool
	// StartAtEnd makes a new durable start after the stream's last message, and not
	// at its first. It has no effect on a durable that exists.
	StartAtEnd bool

	// Types limits the durable to the events of these types that were sent with
	// SubjectPrefix. Pass the result of [runtime.Mux.Types]. The filter of an
	// existing durable gains the types that it lacks, unless the stream already has
	// such events. The durable may have skipped those, so the consumer refuses to start.
	Types []string
	// SubjectPrefix is the prefix that was given to [NewSender]. It goes with Types.
	SubjectPrefix string
	// FilterSubjects limits the durable to some subjects, in place of Types. An
	// existing durable has to have exactly this filter, or none if it is empty.
	FilterSubjects []string

	// AckWait is how long after a crash another process takes over. It applies to a
	// new durable, and does not limit handlers. The default is 10 s.
	AckWait time.Duration

	// DeadLetterPrefix begins the subjects of dead letters and of the consumer's
	// own state. The default is "_DEADLETTER". If no streams capture those subjects,
	// Stream + "_DEADLETTERS" and Stream + "_CONSUMERSTATE" are created.
	DeadLetterPrefix string

	// Policy sets concurrency, retries and timeouts.
	Policy cedelivery.Policy
}

// withDefaults checks a user's configuration and fills in its zero fields.
func (cfg ConsumerConfig) withDefaults() (ConsumerConfig, error) {
	cfg.AckWait = cmp.Or(cfg.AckWait, 10*time.Second)
	cfg.DeadLetterPrefix = cmp.Or(cfg.DeadLetterPrefix, "_DEADLETTER")
	cfg.Types, cfg.FilterSubjects = slices.Clone(cfg.Types), slices.Clone(cfg.FilterSubjects)
	switch {
	case cfg.AckWait < 0:
		return cfg, errors.New("ConsumerConfig.AckWait is negative")
	case len(cfg.Types) > 0 && len(cfg.FilterSubjects) > 0:
		return cfg, errors.New("ConsumerConfig has both Types and FilterSubjects; set only one")
	case len(cfg.Types) > 0 && cfg.SubjectPrefix == "":
		return cfg, errors.New("ConsumerConfig.Types needs SubjectPrefix, which is the prefix given to NewSender")
	case len(cfg.Types) == 0 && cfg.SubjectPrefix != "":
		return cfg, errors.New("ConsumerConfig has a SubjectPrefix but no Types; register the handlers before calling Mux.Types")
	case cfg.SubjectPrefix != "":
		if err := checkPrefix(cfg.SubjectPrefix); err != nil {
			return cfg, err
		}
	}
	return cfg, cmp.Or(
		checkName("ConsumerConfig.Stream", cfg.Stream),
		checkName("ConsumerConfig.Durable", cfg.Durable),
		checkPrefix(cfg.DeadLetterPrefix),
	)
}

// filter returns the subjects that the consumer asks for, or nil for all.
func (cfg ConsumerConfig) filter() []string {
	subjects := slices.Clone(cfg.FilterSubjects)
	for _, eventType := range cfg.Types {
		subjects = append(subjects, subjectOf(cfg.SubjectPrefix, eventType))
	}
	slices.Sort(subjects)
	return slices.Compact(subjects)
}
