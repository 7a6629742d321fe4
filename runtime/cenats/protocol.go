package cenats

import "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"

// protocol is the NATS protocol binding of CloudEvents.
var protocol = cebinding.NewProtocol(cebinding.Settings{
	Prefix: "ce-", ContentTypeHeader: "Content-Type", PrefixedContentType: true, PercentCoded: true,
})
