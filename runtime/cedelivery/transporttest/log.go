package transporttest

import (
	"log/slog"
	"strings"
	"sync"
)

// Log keeps what a consumer logs at level Info and above. Its zero value is ready for use.
type Log struct {
	mu   sync.Mutex
	text strings.Builder
}

// Logger returns a logger that writes to l.
func (l *Log) Logger() *slog.Logger { return slog.New(slog.NewTextHandler(l, nil)) }

func (l *Log) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// Count returns how often text occurs. For "\n", that is the number of lines.
func (l *Log) Count(text string) int { return strings.Count(l.String(), text) }
