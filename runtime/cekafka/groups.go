package cekafka

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Consumers returns the sorted names of the groups that have offsets in a topic,
// whatever client they use. It leaves out those that this client may not describe.
func Consumers(ctx context.Context, client *kgo.Client, topic string) ([]string, error) {
	groups, err := groupsOf(ctx, client, topic)
	if err != nil {
		return nil, fmt.Errorf("cekafka: listing consumer groups: %w", err)
	}
	return groups, nil
}

func groupsOf(ctx context.Context, client *kgo.Client, topic string) ([]string, error) {
	if err := checkTopic(client, topic); err != nil {
		return nil, err
	}
	if _, err := describeLog(ctx, client, topic); err != nil {
		return nil, err
	}
	admin := kadm.NewClient(client)
	all, err := admin.ListGroups(ctx)
	if err != nil || len(all) == 0 {
		return nil, err
	}
	var groups []string
	for group, commits := range admin.FetchManyOffsets(ctx, all.Groups()...) {
		if commits.Err != nil && !isAny(commits.Err, kerr.GroupAuthorizationFailed, kerr.GroupIDNotFound) {
			return nil, fmt.Errorf("group %q: %w", group, commits.Err)
		}
		if hasCommits(commits.Fetched, topic) {
			groups = append(groups, group)
		}
	}
	slices.Sort(groups)
	return groups, nil
}
