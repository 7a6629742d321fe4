package cepg_test

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cepg"
)

// The tests that need a server are in integration/postgres.

func TestBadSettingsAreRefusedWithoutAServer(t *testing.T) {
	db := cepg.SQL(new(sql.DB))
	for want, cfg := range map[string]cepg.ConsumerConfig{
		"Topic is empty":          {Group: "g"},
		"Group is empty":          {Topic: "t"},
		"longer than 255 bytes":   {Topic: strings.Repeat("t", 256), Group: "g"},
		"without NUL":             {Topic: "t", Group: "a\x00"},
		"is not UTF-8":            {Topic: "\xff", Group: "g"},
		"Retention is negative":   {Topic: "t", Group: "g", Retention: -1},
		"at least 1s":             {Topic: "t", Group: "g", Lease: 10},
		"Concurrency is negative": {Topic: "t", Group: "g", Policy: cedelivery.Policy{Concurrency: -1}},
	} {
		_, err := cepg.NewConsumer(db, cfg)
		tt.WantError(t, err, want)
		_, err = tt.Collect(cepg.DeadLetters(t.Context(), db, cfg))
		tt.WantError(t, err, want)
	}
	_, err := cepg.NewSender(db, "")
	tt.WantError(t, err, "topic is empty")
	_, err = cepg.NewSender(cepg.Pgx(nil), "t")
	tt.WantError(t, err, "database is nil")
	tt.WantError(t, cepg.Migrate(t.Context(), cepg.SQL(nil)), "database is nil")
	tt.WantError(t, cepg.Relay(t.Context(), db, nil, cepg.ConsumerConfig{Topic: "t", Group: "g"}), "target is nil")
}

func TestOncePanicsAtBadArguments(t *testing.T) {
	defer func() { tt.WantError(t, fmt.Errorf("%v", recover()), "name is empty") }()
	cepg.Once(cepg.SQL(new(sql.DB)), "", runtime.NewMux())
}
