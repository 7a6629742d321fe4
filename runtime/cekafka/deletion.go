package cekafka

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// checksUntilDeleted allows for a broker that has just started and does not know every topic yet.
const checksUntilDeleted = 3

// deletionWatch notices that a topic was deleted, which a consuming client does not always report.
type deletionWatch struct {
	logs          map[string]topicLog
	missingChecks int
}

// check compares the topics as they are described now with the logs. It returns an
// error if one seems to be gone, and whether that is certain.
func (w *deletionWatch) check(topics map[string]kmsg.MetadataResponseTopic) (certain bool, err error) {
	for name, topic := range topics {
		if topic.ErrorCode == kerr.UnknownTopicOrPartition.Code {
			err = topicError(name, errNoTopic)
		} else if topic.ErrorCode == 0 && topic.TopicID != w.logs[name].id {
			return true, fmt.Errorf("topic %q was deleted and made again", name)
		}
	}
	if w.missingChecks++; err == nil {
		w.missingChecks = 0
	}
	return w.missingChecks >= checksUntilDeleted, err
}
