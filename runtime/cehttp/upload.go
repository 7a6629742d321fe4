package cehttp

import (
	"context"
	"errors"
	"net/http"
	"time"
)

const (
	// smallBodyBytes is the most that a body may have and still count against the
	// budget for small bodies.
	smallBodyBytes = 64 << 10
	// maxBudgetWait is how long in all a request waits for room. It is well within
	// the time that senders usually allow for a request.
	maxBudgetWait = 10 * time.Second
	// reservationTime is how long room stays reserved for bytes that have not arrived.
	// Without a limit, a few slow clients could keep every large request waiting.
	reservationTime = time.Second
	// stallBytes is how much has to be transferred within each stall timeout.
	stallBytes = 128 << 10
)

var errBusy = errors.New("the receiver is holding as many bytes of requests as it may")

// upload watches the body of one request as it is read. It counts the bytes
// against the receiver's budgets. Under Serve it also moves the connection's read
// deadline, so that a client that stalls is cut off and a large body is not.
//
// The methods that readRequest calls do nothing on a nil upload.
type upload struct {
	handler *handler
	w       http.ResponseWriter
	r       *http.Request

	// expected is the most that the body can come to, after decompression.
	expected int
	// arrived is true once the whole body has been read from the client.
	arrived bool
	// extendedAt is how many bytes had arrived when the deadline was last moved.
	extendedAt int
	// waited is how long the request has waited for budgets so far.
	waited time.Duration

	small   claim
	large   *claim // Nil until the body is larger than smallBodyBytes.
	decoded *claim // Nil unless parsing or decoding could take much memory.
}

func (u *upload) expect(size int) {
	if u != nil {
		u.expected = size
	}
}

// received notes that total bytes of the body are now in memory, and whether they
// are all of it. It returns errBusy if the budget has no room for them.
func (u *upload) received(total int, ended bool) error {
	if u == nil {
		return nil
	}
	u.arrived = u.arrived || ended
	u.noteProgress(total)
	if u.large == nil && total > smallBodyBytes && !u.reserve() {
		return errBusy
	}
	holder := &u.small
	if u.large != nil {
		holder = u.large
	}
	if !holder.use(total) {
		return errBusy
	}
	return nil
}

// reserve waits for room for the whole of a large body.
func (u *upload) reserve() bool {
	wait := maxBudgetWait
	if u.r.ProtoMajor > 1 && !u.handler.ownsServer {
		// With net/http's default HTTP/2 settings, a stream that is not being read
		// blocks every other stream on its connection.
		wait = 0
	}
	u.extendDeadline(wait) // The client is not to blame for the wait.
	large := &claim{budget: &u.handler.largeBodies}
	if !u.waitFor(large, u.expected, wait) {
		return false
	}
	u.extendDeadline(0)
	u.small.release()
	u.large = large
	time.AfterFunc(reservationTime, large.cancelReservation)
	return true
}

// waitFor waits at most limit to reserve n bytes in c, and reports whether it did.
func (u *upload) waitFor(c *claim, n int, limit time.Duration) bool {
	start := time.Now()
	defer func() { u.waited += time.Since(start) }()
	ctx, cancel := context.WithTimeout(u.r.Context(), limit)
	defer cancel()
	return c.reserve(ctx, n)
}

// noteProgress extends the deadline each time that stallBytes more have arrived.
func (u *upload) noteProgress(total int) {
	if total-u.extendedAt >= stallBytes {
		u.extendedAt = total - total%stallBytes
		u.extendDeadline(0)
	}
}

// extendDeadline gives the client a new stall timeout, plus extra.
func (u *upload) extendDeadline(extra time.Duration) {
	// Once the body has arrived, a read deadline would cancel the request's context.
	if u.handler.ownsServer && !u.arrived {
		_ = http.NewResponseController(u.w).SetReadDeadline(time.Now().Add(u.handler.stallTimeout + extra))
	}
}

// finishReading gives back the room for parsing, and what the body turned out not to need.
func (u *upload) finishReading() {
	if u.decoded != nil {
		u.decoded.release()
	}
	if u.large != nil {
		u.large.cancelReservation()
	}
}

// release gives back all that the request holds. It may be called more than once.
func (u *upload) release() {
	u.small.release()
	if u.large != nil {
		u.large.release()
	}
	if u.decoded != nil {
		u.decoded.release()
	}
}

// discardRest reads and drops what is left of the body. A client that is still
// writing when the connection closes may never see the response.
func (u *upload) discardRest() {
	buffer := chunks.Get().(*chunk)
	defer chunks.Put(buffer)
	u.extendDeadline(0)
	u.extendedAt = 0
	for total := 0; total <= u.handler.maxBodyBytes && !u.arrived; {
		n, err := u.r.Body.Read(buffer[:])
		if err != nil {
			return
		}
		total += n
		u.noteProgress(total)
	}
}
