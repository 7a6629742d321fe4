package cenats

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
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

// If the account requires a size, the stream gets a tenth of the source's, within these limits.
const (
	minLetterStreamBytes = 16 << 20
	maxLetterStreamBytes = 1 << 30
)

var letterFormat = cedelivery.LetterFormat{ReservedPrefixes: []string{"Nats-"}}

// letterStream is where one durable's dead letters are kept, and those that were resent.
type letterStream struct {
	*sideStream
	cfg ConsumerConfig
}

// storedLetter is a dead letter that was read back.
type storedLetter struct {
	cedelivery.DeadLetter
	invalid error // Why there is no Event.
	parts   []uint64
}

func newLetterStream(js jetstream.JetStream, cfg ConsumerConfig, source *jetstream.StreamInfo) *letterStream {
	s := &letterStream{sideStream: newSideStream(js, cfg, source, ""), cfg: cfg}
	s.purpose = "dead letters"
	s.requiredSize = min(max(source.Config.MaxBytes/10, minLetterStreamBytes), maxLetterStreamBytes)
	// If it is ever given a limit, it refuses new letters and does not drop old ones.
	s.template = jetstream.StreamConfig{Name: cfg.Stream + "_DEADLETTERS", Discard: jetstream.DiscardNew}
	return s
}

// prepare creates what is missing of the stream, and of the durable in it that
// delivers resent letters. It returns that durable.
func (s *letterStream) prepare(ctx context.Context) (*jetstream.ConsumerInfo, error) {
	if err := s.findOrCreate(ctx, kindDead); err != nil {
		return nil, err
	}
	if config := s.config(); config.MaxMsgsPerSubject > 0 && !config.DiscardNewPerSubject {
		return nil, fmt.Errorf("the MaxMsgsPerSubject of stream %q would drop dead letters; remove it", config.Name)
	}
	name, filter := s.cfg.Stream+"_"+s.cfg.Durable, []string{s.subject(kindResent)}
	durable, err := s.stream().Consumer(ctx, name)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		durable, err = createDurable(ctx, s.stream(), jetstream.ConsumerConfig{Durable: name, FilterSubjects: filter, AckWait: s.cfg.AckWait})
	}
	if err == nil {
		err = checkDurable(durable.CachedInfo().Config)
	}
	if err == nil && !slices.Equal(filterOf(durable.CachedInfo().Config), filter) {
		err = fmt.Errorf("its filter is %q, and has to be %q", filterOf(durable.CachedInfo().Config), filter)
	}
	if err != nil {
		return nil, fmt.Errorf("durable %q of stream %q, which delivers resent dead letters: %w", name, s.config().Name, err)
	}
	return durable.CachedInfo(), nil
}

// store adds a dead or resent letter. The stream takes it once for each id.
func (s *letterStream) store(ctx context.Context, kind, id string, letter cedelivery.DeadLetter) error {
	_, err := s.publish(ctx, kind, s.message(kind, id, letterFormat.Headers(letter), letter.Body))
	tooLarge := errors.Is(err, nats.ErrMaxPayload) || hasCode(err, jetstream.JSErrCodeStreamMessageExceedsMaximum, errCodeHeaderTooLarge)
	if tooLarge || errors.Is(err, nats.ErrBadHeaderMsg) {
		return s.storeInParts(ctx, kind, id, letter)
	}
	return err
}

func (s *letterStream) message(kind, id string, headers []cedelivery.Header, body []byte) *nats.Msg {
	msg := &nats.Msg{Subject: s.publishSubject(kind), Header: headerMap(headers), Data: body}
	msg.Header.Set(jetstream.MsgIDHeader, messageID(nil, s.subject(kind), id))
	return msg
}

// storeInParts cuts the original, as it was on the wire, into messages of their
// own. The letter comes last, so one that is listed is whole.
func (s *letterStream) storeInParts(ctx context.Context, kind, id string, letter cedelivery.DeadLetter) error {
	original := []byte("NATS/1.0\r\n")
	for _, h := range letter.Headers {
		original = fmt.Appendf(original, "%s: %s\r\n", h.Name, h.Value)
	}
	original = slices.Concat(original, []byte("\r\n"), letter.Body)

	limit := int(s.js.Conn().MaxPayload())
	if streamLimit := int(s.config().MaxMsgSize); streamLimit > 0 {
		limit = min(limit, streamLimit)
	}
	var sequences []string
	for part := range slices.Chunk(original, max(limit/2, 1)) {
		partID := fmt.Sprintln(kind, id, limit, len(sequences))
		sequence, err := s.publish(ctx, kindPart, s.message(kindPart, partID, nil, part))
		if err != nil {
			return err
		}
		sequences = append(sequences, strconv.FormatUint(sequence, 10))
	}
	letter.Headers = nil
	headers := append(letterFormat.Headers(letter), cedelivery.Header{Name: partsHeader, Value: strings.Join(sequences, " ")})
	_, err := s.publish(ctx, kind, s.message(kind, id, headers, nil))
	return err
}

// has reports whether a message is still stored. If the stream was created again,
// its sequence may belong to another message by now.
func (s *letterStream) has(ctx context.Context, at position) (bool, error) {
	msg, err := nilIfMissing(s.stream().GetMsg(ctx, at.sequence))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return false, nil
	}
	return msg != nil && positionOf(msg) == at, explainSilence(s.js, err)
}

// load reads a dead letter from its message.
func (s *letterStream) load(ctx context.Context, header nats.Header, body []byte) (*storedLetter, error) {
	letter := &storedLetter{DeadLetter: letterFormat.Parse(headerList(header))}
	letter.Body = body
	if list := header.Get(partsHeader); list != "" {
		if err := s.loadParts(ctx, letter, list); err != nil {
			return nil, err
		}
	}
	if letter.invalid == nil {
		letter.Event, letter.invalid = protocol.Read(cedelivery.HeaderPairs(letter.Headers), letter.Body)
	}
	return letter, nil
}

func (s *letterStream) loadParts(ctx context.Context, letter *storedLetter, list string) error {
	var original []byte
	for text := range strings.FieldsSeq(list) {
		sequence, _ := strconv.ParseUint(text, 10, 64)
		part, err := s.stream().GetMsg(ctx, max(sequence, 1))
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
