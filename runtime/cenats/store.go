package cenats

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/delivery"
)

// The last token of a subject in the dead-letter stream.
const (
	kindDead   = "dead"
	kindResent = "resent"
	kindPart   = "part"
)

// partsHeader lists the sequences of the messages that hold an original which
// did not fit beside the dead letter's own headers.
const partsHeader = "Dead-Letter-Parts"

const (
	errCodeMessageTooLarge jetstream.ErrorCode = 10054
	errCodeHeaderTooLarge  jetstream.ErrorCode = 10097
)

// letterStore is where one durable's dead letters are kept.
type letterStore struct {
	js     jetstream.JetStream
	cfg    ConsumerConfig
	stream atomic.Pointer[jetstream.Stream] // Set by open or create.
}

// storedLetter is a dead letter read back.
type storedLetter struct {
	cedelivery.DeadLetter
	invalid error // Why there is no Event.
	parts   []uint64
}

func newLetterStore(js jetstream.JetStream, cfg ConsumerConfig) (*letterStore, error) {
	if js == nil {
		return nil, errors.New("the JetStream is nil")
	}
	if err := cfg.resolve(); err != nil {
		return nil, err
	}
	return &letterStore{js: js, cfg: cfg}, nil
}

func (s *letterStore) subject(kind string) string {
	return strings.Join([]string{s.cfg.DeadLetterPrefix, s.cfg.Stream, s.cfg.Durable, kind}, ".")
}

// open finds the stream that captures the dead letters, and checks it.
func (s *letterStore) open(ctx context.Context) (jetstream.Stream, error) {
	name, err := s.js.StreamNameBySubject(ctx, s.subject(kindDead))
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		return nil, fmt.Errorf("no stream holds the dead letters on %q; has a consumer run with this Stream and Durable? (%w)", s.subject(kindDead), err)
	case errors.Is(err, nats.ErrNoResponders):
		return nil, fmt.Errorf("JetStream does not answer; is it enabled, as with nats-server -js? (%w)", err)
	case err != nil:
		return nil, fmt.Errorf("the stream for the dead letters on %q: %w", s.subject(kindDead), err)
	case name == s.cfg.Stream:
		return nil, fmt.Errorf("stream %q would capture its own dead letters on %q; set DeadLetterPrefix to one outside its subjects", name, s.subject(kindDead))
	}
	stream, err := s.js.Stream(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("dead-letter stream %q: %w", name, err)
	}
	config := stream.CachedInfo().Config
	dropsOld := config.MaxMsgsPerSubject > 0 && !config.DiscardNewPerSubject
	if config.Retention == jetstream.InterestPolicy || config.NoAck || config.DenyDelete || dropsOld {
		return nil, fmt.Errorf("dead-letter stream %q may have none of interest retention, NoAck, DenyDelete and MaxMsgsPerSubject", name)
	}
	s.stream.Store(&stream)
	return stream, nil
}

// create makes what is missing of the stream, and of the durable in it that
// delivers resent letters. It returns that durable.
func (s *letterStore) create(ctx context.Context) (jetstream.Consumer, error) {
	stream, err := s.open(ctx)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		if err = s.createStream(ctx); err == nil {
			stream, err = s.open(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	return openDurable(ctx, s.js, stream, s.cfg.Stream+"_"+s.cfg.Durable, []string{s.subject(kindResent)}, s.cfg.AckWait)
}

func (s *letterStore) createStream(ctx context.Context) error {
	source, err := openStream(ctx, s.js, s.cfg.Stream)
	if err != nil {
		return err
	}
	config := jetstream.StreamConfig{
		Name:     s.cfg.Stream + "_DEADLETTERS",
		Subjects: []string{s.cfg.DeadLetterPrefix + "." + s.cfg.Stream + ".>"},
		Replicas: source.CachedInfo().Config.Replicas,
		Discard:  jetstream.DiscardNew, // If it is ever given a limit, it refuses and does not drop.
	}
	if _, err := s.js.CreateStream(ctx, config); err != nil {
		return fmt.Errorf("creating the dead-letter stream %q for %q (you can create one yourself, or set DeadLetterPrefix): %w", config.Name, config.Subjects[0], err)
	}
	return nil
}

// store adds a dead letter, once for each id.
func (s *letterStore) store(ctx context.Context, letter cedelivery.DeadLetter, id string) error {
	_, err := s.publish(ctx, kindDead, id, headerMap(delivery.LetterHeaders(letter)), letter.Body)
	refusal, refused := errors.AsType[*jetstream.APIError](err)
	if errors.Is(err, nats.ErrMaxPayload) || errors.Is(err, nats.ErrBadHeaderMsg) ||
		refused && (refusal.ErrorCode == errCodeMessageTooLarge || refusal.ErrorCode == errCodeHeaderTooLarge) {
		return s.storeInParts(ctx, letter, id)
	}
	return err
}

// storeInParts cuts the original, as it was on the wire, into messages of their
// own. The letter comes last, so one that is listed is whole.
func (s *letterStore) storeInParts(ctx context.Context, letter cedelivery.DeadLetter, id string) error {
	original := []byte("NATS/1.0\r\n")
	for _, h := range letter.Headers {
		original = fmt.Appendf(original, "%s: %s\r\n", h.Name, h.Value)
	}
	original = slices.Concat(original, []byte("\r\n"), letter.Body)

	limit := int(s.js.Conn().MaxPayload())
	if streamLimit := int((*s.stream.Load()).CachedInfo().Config.MaxMsgSize); streamLimit > 0 {
		limit = min(limit, streamLimit)
	}
	var sequences []string
	for part := range slices.Chunk(original, max(limit/2, 1)) {
		sequence, err := s.publish(ctx, kindPart, fmt.Sprint(id, limit, len(sequences)), nats.Header{}, part)
		if err != nil {
			return err
		}
		sequences = append(sequences, strconv.FormatUint(sequence, 10))
	}
	letter.Headers = nil
	header := headerMap(delivery.LetterHeaders(letter))
	header.Set(partsHeader, strings.Join(sequences, " "))
	_, err := s.publish(ctx, kindDead, id, header, nil)
	return err
}

func (s *letterStore) publish(ctx context.Context, kind, id string, header nats.Header, body []byte) (sequence uint64, err error) {
	msg := &nats.Msg{Subject: s.subject(kind), Header: header, Data: body}
	ack, err := s.js.PublishMsg(ctx, msg, jetstream.WithMsgID(messageID(msg.Subject, id)))
	if err != nil {
		return 0, fmt.Errorf("publishing to %q: %w", msg.Subject, err)
	}
	return ack.Sequence, nil
}

// load reads a dead letter from its message.
func (s *letterStore) load(ctx context.Context, header nats.Header, body []byte) (*storedLetter, error) {
	letter := &storedLetter{DeadLetter: delivery.ParseLetter(headerList(header))}
	letter.Body = body
	if list := header.Get(partsHeader); list != "" {
		if err := s.loadParts(ctx, letter, list); err != nil {
			return nil, err
		}
	}
	if letter.invalid == nil {
		letter.Event, letter.invalid = protocol.Read(delivery.Pairs(letter.Headers), letter.Body)
	}
	return letter, nil
}

func (s *letterStore) loadParts(ctx context.Context, letter *storedLetter, list string) error {
	var original []byte
	for text := range strings.FieldsSeq(list) {
		sequence, _ := strconv.ParseUint(text, 10, 64)
		part, err := (*s.stream.Load()).GetMsg(ctx, max(sequence, 1))
		if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && part.Subject != s.subject(kindPart) {
			letter.invalid = fmt.Errorf("part %q of the dead letter is no longer in the stream", text)
			return nil
		} else if err != nil {
			return err
		}
		original = append(original, part.Data...)
		letter.parts = append(letter.parts, part.Sequence)
	}
	head, body, _ := strings.Cut(string(original), "\r\n\r\n")
	header, err := nats.DecodeHeadersMsg([]byte(head + "\r\n\r\n"))
	letter.Headers, letter.Body, letter.invalid = headerList(header), []byte(body), err
	return nil
}

// remove deletes a letter, and then its parts.
func (s *letterStore) remove(sequence uint64, parts []uint64) error {
	for _, sequence := range append([]uint64{sequence}, parts...) {
		// This is not cancelled at shutdown, but has the JetStream's default timeout.
		if err := (*s.stream.Load()).DeleteMsg(context.Background(), sequence); err != nil {
			return err
		}
	}
	return nil
}

func headerMap(headers []cedelivery.Header) nats.Header {
	header := nats.Header{}
	for _, h := range headers {
		header.Add(h.Name, h.Value)
	}
	return header
}
