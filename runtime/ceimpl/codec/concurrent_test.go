package codec_test

import (
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/internal/testpb"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/codec"
)

func TestOneCodecServesManyGoroutines(t *testing.T) {
	var shared codec.Codec
	var group sync.WaitGroup
	for worker := range int32(4) {
		group.Go(func() {
			for i := range int32(50) {
				want := &testpb.Kinds{Children: []*testpb.Kinds{{AInt32: worker}, {Lists: &testpb.Lists{Int32S: []int32{i}}}}}
				fromJSON, fromBinary := new(testpb.Kinds), new(testpb.Kinds)
				text, _ := shared.EncodeJSON(want)
				wire, _ := shared.EncodeBinary(want)
				_, _ = shared.DecodeJSON(text, fromJSON, codec.DecodeOptions{})
				_ = shared.DecodeBinary(wire, fromBinary, codec.DecodeOptions{})
				if !proto.Equal(fromJSON, want) || !proto.Equal(fromBinary, want) {
					t.Errorf("%v became %v and %v", want, fromJSON, fromBinary)
				}
			}
		})
	}
	group.Wait()
}
