// Package cehttp sends and receives CloudEvents over HTTP.
//
// A [Sender] delivers events to one URL, with retries. [ListenAndServe] and
// [NewHandler] pass received events to a [runtime.Handler]. [ReadRequest] and
// [WriteRequest] only convert between events and requests, for use with any
// client or server.
//
// A receiver reads every content mode, event format and version of CloudEvents
// without being told which to expect.
package cehttp
