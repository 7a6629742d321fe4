package breaking_test

import (
	"fmt"
	"testing"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/breaking"
)

func TestNamesThatAReceiverTakesForOthers(t *testing.T) {
	const (
		field = `string user_id = 1;`
		enum  = `Kind kind = 1; enum Kind { KIND_UNSPECIFIED = 0; KIND_BACK_UP = 1; %s }`
	)
	for _, c := range []struct {
		old, now string
		want     breaking.Side
	}{
		{field, field + `string userid = 2;`, breaking.OldReceivers},
		{field, field + `string owner = 2 [json_name = "User-ID"];`, breaking.OldReceivers},
		{field, field + `string userid = 2 [json_name = "owner"];`, 0},
		{field, field + `string user_ids = 2;`, 0},
		{field + `string userid = 2;`, field + `string userid = 2; string use_rid = 3;`, 0},
		{field + `string userid = 2;`, field + `reserved 2; reserved "userid";`, 0},
		{field + `string owner = 2 [json_name = "UserID"];`, field + `reserved 2; reserved "owner";`, breaking.NewReceivers},
		{fmt.Sprintf(enum, ""), fmt.Sprintf(enum, "KIND_BACKUP = 2;"), breaking.OldReceivers},
		{fmt.Sprintf(enum, ""), fmt.Sprintf(enum, "BACKUP = 2;"), breaking.OldReceivers},
		{fmt.Sprintf(enum, ""), fmt.Sprintf(enum, "KIND_BACK_UP_2 = 2;"), 0},
		{fmt.Sprintf(enum, "KIND_BACKUP = 2;"), fmt.Sprintf(enum, `reserved 2; reserved "KIND_BACKUP";`), 0},
	} {
		findings := breaking.Compare(load(t, event(c.old)), load(t, event(c.now)))
		if c.want == 0 && len(findings) == 0 {
			continue
		}
		if len(findings) != 1 || findings[0].Rule.ID != "name-mistaken" || findings[0].Breaks != c.want {
			t.Errorf("from %s to %s: got %v", c.old, c.now, findings)
		}
	}
}
