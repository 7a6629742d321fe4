package cenats

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

// Error codes of the server that the library has no name for.
const (
	errCodeInsufficientResources jetstream.ErrorCode = 10023
	errCodeStorageExceeded       jetstream.ErrorCode = 10047
	errCodeStoreFailed           jetstream.ErrorCode = 10077
	errCodeHeaderTooLarge        jetstream.ErrorCode = 10097
	errCodeMaxBytesRequired      jetstream.ErrorCode = 10113
	errCodeStreamOffline         jetstream.ErrorCode = 10118
	errCodeConsumerOffline       jetstream.ErrorCode = 10119
	errCodeMaxBytesTooHigh       jetstream.ErrorCode = 10122
	errCodeDuplicateInProcess    jetstream.ErrorCode = 10158
)

const (
	// parallelRequests is how many requests one task has on their way.
	parallelRequests = 64
	// errorPause is the wait before a failed request is made again.
	errorPause = 250 * time.Millisecond
	// electionTime is how long a cluster may take to choose a new leader.
	electionTime = 15 * time.Second
)

// hasCode reports whether the server refused a request with one of these codes.
func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, refusal.ErrorCode)
}

func isSilence(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrTimeout)
}

// explainSilence adds the likely cause to a timeout. A server does not answer a
// request that it forbids, and only reports it to the connection as a whole.
func explainSilence(js jetstream.JetStream, err error) error {
	if !isSilence(err) || errors.Is(err, nats.ErrPermissionViolation) {
		return err
	}
	if refusal := js.Conn().LastError(); errors.Is(refusal, nats.ErrPermissionViolation) {
		return fmt.Errorf("%w; the connection's user may lack a permission: %w", err, refusal)
	}
	return err
}

// explainNoAnswer is explainSilence for a first request, which also finds out
// whether there is a JetStream at all.
func explainNoAnswer(js jetstream.JetStream, err error) error {
	if errors.Is(err, nats.ErrNoResponders) {
		return fmt.Errorf("JetStream does not answer; is it enabled, as with nats-server -js? (%w)", err)
	}
	return explainSilence(js, err)
}

// isUnavailable reports whether the server may take the same request a little later.
func isUnavailable(refusal *jetstream.APIError) bool {
	lasting := hasCode(refusal, jetstream.JSErrCodeJetStreamNotEnabled, jetstream.JSErrCodeJetStreamNotEnabledForAccount,
		errCodeStoreFailed, errCodeInsufficientResources)
	return refusal.Code == http.StatusServiceUnavailable && !lasting || hasCode(refusal, errCodeStreamOffline, errCodeConsumerOffline)
}

// outlastElection calls do again for as long as it fails in the ways that a
// cluster does while it chooses a leader.
func outlastElection(ctx context.Context, js jetstream.JetStream, do func(context.Context) error) error {
	for deadline := time.Now().Add(electionTime); ; pause(ctx, errorPause) {
		err := explainSilence(js, do(timePerRequest{ctx}))
		refusal, refused := errors.AsType[*jetstream.APIError](err)
		unavailable := refused && isUnavailable(refusal)
		unanswered := isSilence(err) && !errors.Is(err, nats.ErrPermissionViolation)
		if !unavailable && !unanswered && !errors.Is(err, errNoLeader) || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

// timePerRequest hides a context's deadline, though not its end, so that the
// library gives each request its default timeout. Otherwise an answer lost in a
// server restart would be awaited until that deadline, however far off.
type timePerRequest struct{ context.Context }

func (timePerRequest) Deadline() (deadline time.Time, ok bool) { return deadline, false }

// inParallel calls do with each index below count, and stops at the first error.
func inParallel(ctx context.Context, count int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for worker := range min(count, parallelRequests) {
		group.Go(func() error {
			for i := worker; i < count; i += parallelRequests {
				if err := do(timePerRequest{ctx}, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
