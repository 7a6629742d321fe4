package cedelivery

import (
	"context"
	"sync"
	"time"
)

// commitInterval limits how much is handled again after a crash.
const commitInterval = 200 * time.Millisecond

// commitRequests lets many workers share one commit.
type commitRequests struct {
	wake chan struct{}

	mu sync.Mutex
	// next is closed when the next commit to begin has ended. It is nil if nobody waits.
	next chan struct{}
}

// commitRegularly is the only caller of Commit.
func (f *Feed) commitRegularly(ctx context.Context, session Session) {
	ticker := time.NewTicker(commitInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-f.commits.wake:
		case <-ctx.Done():
			return
		}
		f.commits.mu.Lock()
		ended := f.commits.next
		f.commits.next = nil
		f.commits.mu.Unlock()

		f.request(ctx, "acknowledging", session.Commit)
		if ended != nil {
			close(ended)
		}
	}
}

// commitNow asks for a commit and waits for it. Handling goes on even if the
// commit fails, since all that is lost is evidence about a crash that may never
// come. A partition that is being revoked gets its own commit afterwards.
func (f *Feed) commitNow(p *Partition) {
	f.commits.mu.Lock()
	if f.commits.next == nil {
		f.commits.next = make(chan struct{})
	}
	ended := f.commits.next
	f.commits.mu.Unlock()

	select {
	case f.commits.wake <- struct{}{}:
	default:
	}
	select {
	case <-ended:
	case <-p.revoking:
	}
}
