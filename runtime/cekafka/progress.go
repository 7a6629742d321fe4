package cekafka

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// progress is what a group knows about one partition. A commit stores it, as
// JSON in its metadata, for the partition's next owner.
type progress struct {
	// Offset is the first record that is not acknowledged.
	Offset int64 `json:"offset"`
	// Acknowledged lies past Offset. Keys do not wait for each other, so records
	// there can be finished too, and the next owner skips them.
	Acknowledged spans `json:"acknowledged,omitempty"`
	// Retries has the state of unacknowledged records that a handler has seen.
	Retries retryStates `json:"retries,omitempty"`
	// Epoch is the newest leader epoch among the records above. A record of a later
	// epoch at such an offset has replaced one that the broker lost.
	Epoch int32 `json:"epoch,omitempty"`
	// Interruptions is the stored value of [cedelivery.Partition.Interruptions].
	Interruptions int `json:"interruptions,omitempty"`

	// Snapshot is set when the progress is too large for a commit's metadata. It is
	// the offset of an earlier progress in the state topic, and Acknowledged and
	// Retries then list only what has changed since.
	Snapshot *int64 `json:"snapshot,omitempty"`
}

const (
	progressFormat = "progress/2 "
	// firstProgressFormat is followed by the offset, the epoch and the acknowledged spans, as numbers.
	firstProgressFormat = "settled/1 "
)

// metadata is empty if the offset says it all.
func (p progress) metadata() string {
	if len(p.Acknowledged) == 0 && len(p.Retries) == 0 && p.Interruptions == 0 && p.Snapshot == nil {
		return ""
	}
	return progressFormat + string(toJSON(p))
}

// toJSON is for this package's own types, which always have a JSON form.
func toJSON[T progress | note](value T) []byte {
	text, _ := json.Marshal(value)
	return text
}

// parseProgress reads a commit. It ignores metadata that another program wrote,
// or that belongs to another offset, as after an operator's reset.
func parseProgress(offset int64, metadata string) progress {
	var p progress
	ok := false
	if text, found := strings.CutPrefix(metadata, progressFormat); found {
		ok = json.Unmarshal([]byte(text), &p) == nil
	} else if text, found := strings.CutPrefix(metadata, firstProgressFormat); found {
		p, ok = parseFirstFormat(text)
	}
	if !ok || p.Offset != offset {
		return progress{Offset: offset}
	}
	return p
}

func parseFirstFormat(text string) (p progress, ok bool) {
	var numbers []int64
	for field := range strings.SplitSeq(text, " ") {
		number, err := strconv.ParseInt(field, 10, 64)
		if err != nil {
			return p, false
		}
		numbers = append(numbers, number)
	}
	if len(numbers) < 2 {
		return p, false
	}
	acknowledged, err := spansAfter(numbers[0], numbers[2:])
	return progress{Offset: numbers[0], Epoch: int32(numbers[1]), Acknowledged: acknowledged}, err == nil
}

// since returns p without what it shares with the snapshot, which is stored at an offset.
func (p progress) since(snapshot progress, storedAt int64) progress {
	p.Acknowledged = slices.DeleteFunc(slices.Clone(p.Acknowledged), snapshot.Acknowledged.covers)
	p.Retries = maps.Clone(p.Retries)
	maps.DeleteFunc(p.Retries, func(offset int64, state retryState) bool { return snapshot.Retries[offset] == state })
	p.Snapshot = &storedAt
	return p
}

// onTopOf undoes since.
func (p progress) onTopOf(snapshot progress) progress {
	p.Acknowledged = p.Acknowledged.union(snapshot.Acknowledged).from(p.Offset)
	retries := retryStates{}
	maps.Copy(retries, snapshot.Retries)
	maps.Copy(retries, p.Retries)
	maps.DeleteFunc(retries, func(offset int64, _ retryState) bool { return offset < p.Offset || p.Acknowledged.contains(offset) })
	p.Retries, p.Snapshot = retries, nil
	return p
}

// retryStates has an entry for each record's offset.
type retryStates map[int64]retryState

// retryState is the stored form of a [cedelivery.RetryState]. It is an array so
// that its JSON is short: the attempts, the failures, the crashes, the time
// that a handler asked to wait for, in Unix milliseconds or 0, and 1 in an outage.
type retryState [5]int64

func storedRetryState(s cedelivery.RetryState) retryState {
	var notBefore, outage int64
	if s.Outage {
		outage = 1
	}
	if s.Requested {
		notBefore = s.NotBefore.UnixMilli() + 1 // Rounded up.
	}
	return retryState{int64(s.Attempts), int64(s.Failures), int64(s.Crashes), notBefore, outage}
}

func (r retryState) restore() cedelivery.RetryState {
	s := cedelivery.RetryState{Attempts: int(r[0]), Failures: int(r[1]), Crashes: int(r[2]), Outage: r[4] != 0}
	if notBefore := r[3]; notBefore != 0 {
		s.NotBefore, s.Requested = time.UnixMilli(notBefore), true
	}
	return s
}
