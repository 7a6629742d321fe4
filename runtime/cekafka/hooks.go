package cekafka

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// optionsWithSharedHooks returns the options of client, for a second client.
//
// The user's hooks see that client's traffic, but not its creation or closing.
// A hook such as kprom's registers its metrics when a client is made, which
// panics the second time, and unregisters them when a client is closed.
func optionsWithSharedHooks(client *kgo.Client) []kgo.Opt {
	var replacements hookReplacer
	for _, hook := range client.OptValue(kgo.WithHooks).([]kgo.Hook) {
		replacements = append(replacements, trafficHooks(hook))
	}
	if len(replacements) == 0 {
		return client.Opts()
	}
	opts := slices.Concat([]kgo.Opt{kgo.WithHooks(&replacements)}, client.Opts())
	return append(opts, kgo.WithHooks(slices.Concat(replacements...)...))
}

// hookReplacer has the replacements for each of the user's hooks. An option can
// only add hooks, so this one goes first, and switches off the originals behind
// it before the new client calls them.
type hookReplacer [][]kgo.Hook

func (r *hookReplacer) OnNewClient(client *kgo.Client) {
	clear(client.OptValue(kgo.WithHooks).([]kgo.Hook)[1 : 1+len(*r)])
}

// trafficHooks returns hooks that do all that hook does, except for
// [kgo.HookNewClient] and [kgo.HookClientClosed].
func trafficHooks(hook kgo.Hook) []kgo.Hook {
	return slices.Concat(
		narrow(hook, func(h kgo.HookBrokerConnect) kgo.Hook { return struct{ kgo.HookBrokerConnect }{h} }),
		narrow(hook, func(h kgo.HookBrokerDisconnect) kgo.Hook { return struct{ kgo.HookBrokerDisconnect }{h} }),
		narrow(hook, func(h kgo.HookBrokerWrite) kgo.Hook { return struct{ kgo.HookBrokerWrite }{h} }),
		narrow(hook, func(h kgo.HookBrokerRead) kgo.Hook { return struct{ kgo.HookBrokerRead }{h} }),
		narrow(hook, func(h kgo.HookBrokerE2E) kgo.Hook { return struct{ kgo.HookBrokerE2E }{h} }),
		narrow(hook, func(h kgo.HookBrokerThrottle) kgo.Hook { return struct{ kgo.HookBrokerThrottle }{h} }),
		narrow(hook, func(h kgo.HookGroupManageError) kgo.Hook { return struct{ kgo.HookGroupManageError }{h} }),
		narrow(hook, func(h kgo.HookPollStart) kgo.Hook { return struct{ kgo.HookPollStart }{h} }),
		narrow(hook, func(h kgo.HookFetchBatchRead) kgo.Hook { return struct{ kgo.HookFetchBatchRead }{h} }),
		narrow(hook, func(h kgo.HookFetchRecordBuffered) kgo.Hook { return struct{ kgo.HookFetchRecordBuffered }{h} }),
		narrow(hook, func(h kgo.HookFetchRecordUnbuffered) kgo.Hook { return struct{ kgo.HookFetchRecordUnbuffered }{h} }),
		narrow(hook, func(h kgo.HookProduceBatchWritten) kgo.Hook { return struct{ kgo.HookProduceBatchWritten }{h} }),
		narrow(hook, func(h kgo.HookProduceRecordBuffered) kgo.Hook { return struct{ kgo.HookProduceRecordBuffered }{h} }),
		narrow(hook, func(h kgo.HookProduceRecordPartitioned) kgo.Hook {
			return struct {
				kgo.HookProduceRecordPartitioned
			}{h}
		}),
		narrow(hook, func(h kgo.HookProduceRecordUnbuffered) kgo.Hook {
			return struct {
				kgo.HookProduceRecordUnbuffered
			}{h}
		}),
	)
}

// narrow returns hook, wrapped so that it has only the methods of H, if it is an H.
func narrow[H any](hook kgo.Hook, wrap func(H) kgo.Hook) []kgo.Hook {
	if h, ok := hook.(H); ok {
		return []kgo.Hook{wrap(h)}
	}
	return nil
}
