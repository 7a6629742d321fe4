package runtime

import (
	"context"
	"errors"
	"slices"
)

// Forward returns a [Handler] that passes each event on to sender, unchanged.
// It lets a broker feed a webhook, or an HTTP receiver feed a broker.
//
// The handler succeeds only once sender has accepted the event. If the target
// refuses the event itself, the error is [Permanent]. Any other failure is retried,
// and if the target asked for a delay, [RetryDelay] finds it in the handler's error.
func Forward(sender Sender) Handler {
	if sender == nil {
		panic("cloudevents: Forward needs a sender")
	}
	return HandlerFunc(func(ctx context.Context, e *Event) error {
		err := sender.Send(ctx, e)
		if failed, ok := errors.AsType[*SendError](err); ok && slices.ContainsFunc(failed.Failures, SendFailure.Refused) {
			return Permanent(err)
		}
		return err
	})
}
