package cekafka

import (
	"fmt"
	"strconv"
	"strings"
)

// progress is what a commit says about a partition.
//
// Its offset is the end of the settled prefix. Keys do not wait for each other,
// so records past it can be settled too. The commit's metadata lists them, and
// the partition's next owner skips them instead of handling them again.
type progress struct {
	offset int64
	// settled is in order, and lies past offset.
	settled []span
	// epoch is the newest leader epoch that settled speaks of. A record of a later
	// one has replaced a record that the broker lost.
	epoch int32
}

// span is the offsets from start up to, but not including, end.
type span struct{ start, end int64 }

const (
	progressFormat = "settled/1"
	// maxMetadataBytes is a broker's default limit, less room for one more span.
	maxMetadataBytes = 4096 - 64
)

// metadata is the format, the offset and the epoch, and then for each span its
// distance from the last one and its length. Spans that do not fit are left
// out, which only means that their records are handled again.
func (p progress) metadata() string {
	if len(p.settled) == 0 {
		return ""
	}
	text := fmt.Appendf(nil, "%s %d %d", progressFormat, p.offset, p.epoch)
	at := p.offset
	for _, s := range p.settled {
		if len(text) > maxMetadataBytes {
			break
		}
		text = fmt.Appendf(text, " %d %d", s.start-at, s.end-s.start)
		at = s.end
	}
	return string(text)
}

// parseProgress reads a commit. It ignores metadata that another program wrote,
// or that belongs to another offset, as after an operator's reset.
func parseProgress(offset int64, metadata string) progress {
	fields := strings.Split(metadata, " ")
	if len(fields) < 3 || len(fields)%2 == 0 || fields[0] != progressFormat || fields[1] != strconv.FormatInt(offset, 10) {
		return progress{offset: offset}
	}
	epoch, err := strconv.ParseInt(fields[2], 10, 32)
	if err != nil {
		return progress{offset: offset}
	}
	p := progress{offset: offset, epoch: int32(epoch)}
	for i, at := 3, offset; i < len(fields); i += 2 {
		distance, distanceErr := strconv.ParseUint(fields[i], 10, 40)
		length, lengthErr := strconv.ParseUint(fields[i+1], 10, 40)
		if distanceErr != nil || lengthErr != nil {
			return progress{offset: offset}
		}
		start := at + int64(distance)
		at = start + int64(length)
		p.settled = append(p.settled, span{start, at})
	}
	return p
}
