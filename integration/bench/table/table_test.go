package main

import (
	"io"
	"strings"
	"testing"
)

func TestRowsCompareMedians(t *testing.T) {
	rows, err := readRows(strings.NewReader(`
BenchmarkHTTP/small/ours-2    10  100 ns/op  3 allocs/op
BenchmarkHTTP/small/ours-2    10  900 ns/op  3 allocs/op
BenchmarkHTTP/small/ours-2    10  200 ns/op  3 allocs/op
BenchmarkHTTP/small/sdk-go-2  10  500 ns/op  9 allocs/op
BenchmarkAlone/small-2        10  500 ns/op  9 allocs/op
`), io.Discard)
	if err != nil || len(rows) != 1 || rows[0].work != "HTTP small" || rows[0].peer != "sdk-go" || rows[0].ratio() != 2.5 {
		t.Errorf("got %+v and %v, want one row with the ratio 2.5", rows, err)
	}
	if err := publish(t.TempDir(), rows); err == nil || !strings.Contains(err.Error(), "no benchmark compares") {
		t.Errorf("publishing a partial run got %v", err)
	}
}
