// This test runs in a module with the code generated for random schemas.
package agree_test

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"example.com/scratch/cel"
	"example.com/scratch/hybrid"
	"example.com/scratch/opaque"
	"example.com/scratch/open2"
	"example.com/scratch/open3"
	"example.com/scratch/oracle"
	"example.com/scratch/randomcel"
	"example.com/scratch/useopaque"
	"example.com/scratch/useopen"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

func TestAgree(t *testing.T) {
	t.Run("open2", agree(open2.NewSampleEvent))
	t.Run("open3", agree(open3.NewSampleEvent))
	t.Run("hybrid", agree(hybrid.NewSampleEvent))
	t.Run("opaque", agree(opaque.NewSampleEvent))
	t.Run("useopen", agree(useopen.NewSampleEvent))
	t.Run("useopaque", agree(useopaque.NewSampleEvent))
}

// agree tries random values in one field of the payload at a time.
func agree[M proto.Message, E interface{ Validate() error }](newEvent func(M, ...runtime.EventOption) E) func(*testing.T) {
	return func(t *testing.T) {
		var none M
		random, calls := oracle.NewRandom(1), oracle.Watch(t)
		fields := none.ProtoReflect().Descriptor().Fields()
		var valid, invalid, unproved int
		for i := range 300 * fields.Len() {
			payload := none.ProtoReflect().New()
			random.Set(payload, fields.Get(i%fields.Len()), 3)
			*calls = oracle.Calls{}
			if oracle.Agree(t, payload.Interface(), newEvent(payload.Interface().(M)).Validate()) {
				valid, unproved = valid+1, unproved+calls.Whole
			} else {
				invalid++
			}
		}
		t.Logf("%d invalid, %d valid, and of those %d left to protovalidate whole", invalid, valid, unproved)
		// Nil messages and times out of range are left to it, and are far more frequent here than in real events.
		if valid < invalid/10 || invalid < valid/10 || unproved > valid/8 {
			t.Error("the sample is too one-sided, or too little of it was proved")
		}
	}
}

func TestTranslatedCEL(t *testing.T) {
	random, calls := oracle.NewRandom(1), oracle.Watch(t)
	fields := (&cel.Each{}).ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		var acceptedInGo, valid, invalid int
		for range 600 {
			payload := &cel.Each{}
			random.Set(payload.ProtoReflect(), fields.Get(i), 2)
			*calls = oracle.Calls{}
			if !oracle.Agree(t, payload, cel.NewSampleEvent(payload).Validate()) {
				invalid++
			} else if valid++; *calls == (oracle.Calls{}) {
				acceptedInGo++
			}
		}
		// Many random values are extreme ones, which guards leave to protovalidate.
		if invalid == 0 || acceptedInGo <= valid/2 {
			t.Errorf("%v: %d invalid and %d valid, of which Go code accepted %d", fields.Get(i).Options(), invalid, valid, acceptedInGo)
		}
	}
}

func TestRandomCEL(t *testing.T) {
	random, calls := oracle.NewRandom(1), oracle.Watch(t)
	fields := (&randomcel.Each{}).ProtoReflect().Descriptor().Fields()
	var acceptedInGo, valid int
	for i := range 100 * fields.Len() {
		payload := &randomcel.Each{}
		random.Set(payload.ProtoReflect(), fields.Get(i%fields.Len()), 3)
		*calls = oracle.Calls{}
		if oracle.Agree(t, payload, randomcel.NewSampleEvent(payload).Validate()) {
			valid++
			if *calls == (oracle.Calls{}) {
				acceptedInGo++
			}
		}
	}
	t.Logf("of %d valid payloads, Go code accepted %d", valid, acceptedInGo)
	if acceptedInGo <= valid/3 {
		t.Error("too few of the rules were translated")
	}
}
