package cenats

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// minSideStreamBytes is the least size that is worth creating.
const minSideStreamBytes = 64 << 10

// sideStream is a stream that consumers keep beside the one that they read: for
// their dead letters, or for their state. It is found by its subjects, so users
// can supply their own, and many durables can share one.
type sideStream struct {
	js     jetstream.JetStream
	source *jetstream.StreamInfo
	// purpose names what the stream holds, in errors.
	purpose string
	// template has the name and settings for creating the stream.
	template jetstream.StreamConfig
	// requiredSize is its MaxBytes if the account requires that. It is halved until the account has room.
	requiredSize int64

	// plainRoot begins the subjects of all durables of the source stream, as they
	// are stored. Subjects cross leaf nodes, so in a JetStream domain messages are
	// published under domainRoot, and the stream renames them. That keeps them out
	// of another domain's stream of the same name.
	plainRoot, domainRoot string
	durable               string

	current atomic.Pointer[jetstream.Stream] // Set by find.
}

// newSideStream takes the token, if any, that sets this kind of stream apart in a subject.
func newSideStream(js jetstream.JetStream, cfg ConsumerConfig, source *jetstream.StreamInfo, token string) *sideStream {
	rest := "." + cfg.Stream
	if token != "" {
		rest = "." + token + rest
	}
	s := &sideStream{js: js, source: source, durable: cfg.Durable, plainRoot: cfg.DeadLetterPrefix + rest}
	if source.Domain != "" {
		s.domainRoot = cfg.DeadLetterPrefix + "._DOMAIN." + source.Domain + rest
	}
	return s
}

func (s *sideStream) stream() jetstream.Stream { return *s.current.Load() }

func (s *sideStream) config() jetstream.StreamConfig { return s.stream().CachedInfo().Config }

// subject returns the subject under which the durable's messages of one kind are stored.
func (s *sideStream) subject(kind string) string { return s.plainRoot + "." + s.durable + "." + kind }

// publishSubject returns the subject on which they are published.
func (s *sideStream) publishSubject(kind string) string {
	if s.renamesDomain(s.config()) {
		return s.domainRoot + "." + s.durable + "." + kind
	}
	return s.subject(kind)
}

func (s *sideStream) domainTransform() *jetstream.SubjectTransformConfig {
	return &jetstream.SubjectTransformConfig{Source: s.domainRoot + ".>", Destination: s.plainRoot + ".>"}
}

func (s *sideStream) renamesDomain(config jetstream.StreamConfig) bool {
	return s.domainRoot != "" && config.SubjectTransform != nil && *config.SubjectTransform == *s.domainTransform()
}

// find looks up the stream. Its error wraps ErrStreamNotFound if there is none.
func (s *sideStream) find(ctx context.Context, kind string) error {
	subject := s.subject(kind)
	name, err := s.js.StreamNameBySubject(ctx, subject)
	if errors.Is(err, jetstream.ErrStreamNotFound) && s.domainRoot != "" {
		name, err = s.js.StreamNameBySubject(ctx, s.domainRoot+"."+s.durable+"."+kind)
	}
	if err != nil {
		return fmt.Errorf("finding the stream for the %s on %q, through STREAM.NAMES: %w", s.purpose, subject, err)
	}
	if name == s.source.Config.Name {
		return fmt.Errorf("stream %q would capture its own %s on %q; set DeadLetterPrefix to one outside its subjects",
			name, s.purpose, subject)
	}
	stream, err := s.js.Stream(ctx, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		err = errNoLeader // A cluster lists a stream before its nodes have set it up.
	}
	if err != nil {
		return fmt.Errorf("stream %q for the %s: %w", name, s.purpose, err)
	}
	if config := stream.CachedInfo().Config; config.Retention == jetstream.InterestPolicy || config.NoAck || config.DenyDelete {
		return fmt.Errorf("stream %q for the %s may have none of interest retention, NoAck and DenyDelete", name, s.purpose)
	}
	s.current.Store(&stream)
	return nil
}

// findOrCreate also checks that messages of the given kind reach the stream.
func (s *sideStream) findOrCreate(ctx context.Context, kind string) error {
	err := s.find(ctx, kind)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		if err = s.create(ctx); err == nil {
			err = s.find(ctx, kind)
		}
	}
	if err == nil {
		err = s.addDomainSubjects(ctx)
	}
	if err == nil {
		err = s.checkReachable(ctx, kind)
	}
	return err
}

func (s *sideStream) create(ctx context.Context) error {
	config := s.template
	config.Replicas, config.Placement = s.source.Config.Replicas, s.source.Config.Placement
	config.Subjects = []string{s.plainRoot + ".>"}
	if s.domainRoot != "" {
		config.Subjects, config.SubjectTransform = []string{s.domainRoot + ".>"}, s.domainTransform()
	}
	_, err := s.js.CreateStream(ctx, config)
	if hasCode(err, errCodeMaxBytesRequired) {
		for config.MaxBytes = s.requiredSize; config.MaxBytes >= minSideStreamBytes; config.MaxBytes /= 2 {
			_, err = s.js.CreateStream(ctx, config)
			if !hasCode(err, errCodeStorageExceeded, errCodeInsufficientResources, errCodeMaxBytesTooHigh) {
				break
			}
		}
	}
	if err != nil && !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return fmt.Errorf("creating stream %q for the %s on %q (you can create one yourself, or set DeadLetterPrefix): %w",
			config.Name, s.purpose, config.Subjects[0], err)
	}
	return nil
}

// addDomainSubjects migrates a stream that an earlier release created in a domain.
// It keeps the plain subjects, on which that release still publishes.
func (s *sideStream) addDomainSubjects(ctx context.Context) error {
	config := s.config()
	isOurs := config.Name == s.template.Name && slices.Equal(config.Subjects, []string{s.plainRoot + ".>"})
	if s.domainRoot == "" || !isOurs || config.SubjectTransform != nil {
		return nil
	}
	config.Subjects, config.SubjectTransform = []string{s.plainRoot + ".>", s.domainRoot + ".>"}, s.domainTransform()
	stream, err := s.js.UpdateStream(ctx, config)
	if err != nil {
		return fmt.Errorf("adding the subjects %q to stream %q, to keep the %s in their domain: %w",
			s.domainRoot+".>", config.Name, s.purpose, err)
	}
	s.current.Store(&stream)
	return nil
}

// checkReachable finds a missing permission or import before it blocks an event.
// It publishes a message that is meant for a stream of another name, which the
// stream answers with a refusal and does not store.
func (s *sideStream) checkReachable(ctx context.Context, kind string) error {
	const triesWhileNew = 10 // Not all nodes of a cluster know of a new stream at once.
	name, probe := s.config().Name, &nats.Msg{Subject: s.publishSubject(kind)}
	_, err := s.js.PublishMsg(ctx, probe, jetstream.WithExpectStream(name+"_"), jetstream.WithRetryAttempts(triesWhileNew))
	if _, answered := errors.AsType[*jetstream.APIError](err); err == nil || answered {
		return nil
	}
	if errors.Is(err, jetstream.ErrNoStreamResponse) && s.config().Replicas > 1 {
		err = errors.Join(err, errNoLeader)
	}
	return fmt.Errorf("stream %q does not get the %s; the user needs permission to publish to %q, "+
		"and an import of that subject if the stream is in another account: %w", name, s.purpose, probe.Subject, err)
}

// publish stores one message, and returns its sequence.
func (s *sideStream) publish(ctx context.Context, kind string, msg *nats.Msg, opts ...jetstream.PublishOpt) (uint64, error) {
	msg.Subject = s.publishSubject(kind)
	ack, err := s.js.PublishMsg(ctx, msg, opts...)
	if err != nil {
		return 0, s.explainRefusal(fmt.Errorf("publishing to %q: %w", msg.Subject, explainSilence(s.js, err)))
	}
	return ack.Sequence, nil
}

func (s *sideStream) explainRefusal(err error) error {
	if hasCode(err, errCodeStoreFailed) {
		return fmt.Errorf("%w; if stream %q is full, raise its limits", err, s.config().Name)
	}
	return err
}

// delete removes messages in the order given. Those that are already gone are no error.
func (s *sideStream) delete(ctx context.Context, sequences ...uint64) error {
	for _, sequence := range sequences {
		err := s.stream().DeleteMsg(ctx, sequence)
		if errors.Is(err, jetstream.ErrMsgDeleteUnsuccessful) {
			// The library keeps only the text of the cause.
			_, getErr := s.stream().GetMsg(ctx, sequence)
			if errors.Is(getErr, jetstream.ErrMsgNotFound) || errors.Is(getErr, jetstream.ErrStreamNotFound) {
				continue
			}
		}
		if err != nil {
			return fmt.Errorf("deleting message %d of stream %q: %w", sequence, s.config().Name, explainSilence(s.js, err))
		}
	}
	return nil
}
