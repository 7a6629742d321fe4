package cekafka

import "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"

// protocol is the Kafka protocol binding of CloudEvents.
var protocol = cebinding.NewProtocol(cebinding.Settings{Prefix: "ce_", ContentTypeHeader: "content-type", Tombstones: true})
