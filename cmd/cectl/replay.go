package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strconv"
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/console"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/eventline"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// replay is send --events. It reads a file twice, so that a mistake in it stops the command
// before anything is sent. What comes through a pipe is sent as it arrives.
func (c *sendCommand) replay(ctx context.Context, s *session, schema *generator.Schema) error {
	file, name, err := openInput(strings.TrimPrefix(c.Events, "@"))
	if err != nil {
		return err
	}
	defer file.Close()
	r := &replay{sendCommand: c, session: s, schema: schema, fileName: name}
	if err := r.checkFile(ctx, file); err != nil {
		return fmt.Errorf("%w; nothing was sent", err)
	}
	err = c.withSender(ctx, s, func(sender runtime.Sender) error {
		r.sender = sender
		return r.sendAll(ctx, eventline.Read(file, schema))
	})
	if r.refusable > 0 {
		s.Warn("a receiver with this schema would refuse %s; cectl check says why", console.Count(r.refusable, "event"))
	}
	switch {
	case err != nil && r.sender != nil:
		return fmt.Errorf("%w; sent %s", err, console.Count(r.sent, "event"))
	case err != nil:
		return err
	}
	s.Note("Sent %s to %s.", console.Count(r.sent, "event"), c.name())
	return nil
}

// replay is the state of one send --events.
type replay struct {
	*sendCommand
	session  *session
	schema   *generator.Schema
	sender   runtime.Sender
	fileName string
	// total is zero for a pipe. refusable counts the events that the schema does not allow.
	total, sent, refusable int
}

// checkFile counts and checks the events of a regular file, and goes back to where it was.
func (r *replay) checkFile(ctx context.Context, file *os.File) error {
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return err
	}
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	for entry := range eventline.Read(file, r.schema) {
		if ctx.Err() != nil {
			return errInterrupted
		}
		if err := r.checkEntry(entry); err != nil {
			return err
		}
		r.total++
		r.session.Progress("Checking", r.total, 0)
	}
	if r.total == 0 {
		return fmt.Errorf("%s holds no events", r.fileName)
	}
	_, err = file.Seek(start, io.SeekStart)
	return err
}

func (r *replay) checkEntry(entry eventline.Entry) error {
	err := entry.Err
	if err == nil {
		_, err = runtime.Sendable(entry.Event)
	}
	if err != nil {
		return fmt.Errorf("%s:%d: %s", r.fileName, entry.Line, withoutIdentity(err))
	}
	return nil
}

func (r *replay) sendAll(ctx context.Context, entries iter.Seq[eventline.Entry]) error {
	queue := newQueue[eventline.Entry]()
	go func() {
		defer queue.close()
		for entry := range entries {
			size := 0
			if entry.Event != nil {
				size = len(entry.Event.Data)
			}
			queue.put(entry, size)
		}
	}()
	for {
		batch, more := queue.take(ctx)
		if ctx.Err() != nil {
			return errInterrupted
		}
		if !more {
			return nil
		}
		if err := r.sendValid(ctx, batch); err != nil {
			return err
		}
	}
}

// sendValid sends the entries up to the first one that is no valid event.
func (r *replay) sendValid(ctx context.Context, batch []eventline.Entry) error {
	// A call that has begun is finished, so that the count is exact after an interruption.
	ctx = context.WithoutCancel(ctx)
	var invalid error
	for i, entry := range batch {
		if invalid = r.checkEntry(entry); invalid != nil {
			batch = batch[:i]
			break
		}
	}
	// The first event goes alone and within the timeout, so that a silent server is noticed promptly.
	if r.sent == 0 && len(batch) > 0 {
		probe, cancel := context.WithTimeout(ctx, r.Connection.Timeout)
		defer cancel()
		if err := r.send(probe, batch[:1]); err != nil {
			return err
		}
		batch = batch[1:]
	}
	if err := r.send(ctx, batch); err != nil {
		return err
	}
	return invalid
}

func (r *replay) send(ctx context.Context, batch []eventline.Entry) error {
	events := make([]*runtime.Event, len(batch))
	for i, entry := range batch {
		events[i] = entry.Event
		if r.schema != nil && judge(entry, r.schema).Error != "" {
			r.refusable++
		}
	}
	err := r.sender.Send(ctx, events...)
	if failed, ok := errors.AsType[*runtime.SendError](err); ok {
		r.sent += len(batch) - len(failed.Failures)
		return fmt.Errorf("cannot send to %s: %w; %s", r.name(), r.sendCause(err), r.describeUnsent(batch, failed))
	}
	if err == nil {
		r.sent += len(batch)
		r.session.Progress("Sending", r.sent, r.total)
	}
	return err
}

// describeUnsent says where to carry on. Events of other keys may have been sent after one that failed.
func (r *replay) describeUnsent(batch []eventline.Entry, failed *runtime.SendError) string {
	first := failed.Failures[0].Index
	if len(failed.Failures) == len(batch)-first {
		return fmt.Sprintf("stopped at line %d of %s", batch[first].Line, r.fileName)
	}
	var lines []string
	for _, failure := range failed.Failures {
		lines = append(lines, strconv.Itoa(batch[failure.Index].Line))
	}
	return fmt.Sprintf("stopped after line %d of %s, without the events at lines %s",
		batch[len(batch)-1].Line, r.fileName, strings.Join(lines, ", "))
}
