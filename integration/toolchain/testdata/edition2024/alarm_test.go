package alarm

import (
	"strings"
	"testing"
)

func TestOptionsBehindImportOptionApply(t *testing.T) {
	raised := &Raised{}
	raised.SetLevel(0)
	e, err := NewRaisedEvent(raised).Encode()
	if err != nil || e.Subject != "0" || string(e.Data) != `{"level":0}` {
		t.Fatalf("got %v, %v", e, err)
	}
	e.Data = []byte(`{"level":6}`)
	if _, err := DecodeRaisedEvent(e); err == nil || !strings.Contains(err.Error(), "less than or equal to 5") {
		t.Errorf("got %v", err)
	}
}
