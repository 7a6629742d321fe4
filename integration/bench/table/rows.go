package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/tools/benchmark/parse"
)

// row compares one piece of work with one peer.
type row struct {
	work, peer   string
	ours, theirs *parse.Benchmark
}

// ratio is how many times as long the peer takes.
func (r row) ratio() float64 { return r.theirs.NsPerOp / r.ours.NsPerOp }

var processorSuffix = regexp.MustCompile(`-\d+$`)

// readRows copies its input to progress, which then also has the cause of any failure.
func readRows(in io.Reader, progress io.Writer) (rows []row, err error) {
	var names []string
	runs := map[string][]*parse.Benchmark{}
	for lines := bufio.NewScanner(io.TeeReader(in, progress)); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "FAIL") {
			err = errors.New("a benchmark failed")
		}
		if run, notResult := parse.ParseLine(lines.Text()); notResult == nil {
			name := processorSuffix.ReplaceAllString(strings.TrimPrefix(run.Name, "Benchmark"), "")
			if runs[name] == nil {
				names = append(names, name)
			}
			runs[name] = append(runs[name], run)
		}
	}
	for _, name := range names {
		work, peer := path.Split(name)
		if ours := runs[work+"ours"]; peer != "ours" && ours != nil {
			rows = append(rows, row{strings.TrimSpace(strings.ReplaceAll(work, "/", " ")), peer, median(ours), median(runs[name])})
		}
	}
	return rows, err
}

func median(runs []*parse.Benchmark) *parse.Benchmark {
	slices.SortFunc(runs, func(a, b *parse.Benchmark) int { return cmp.Compare(a.NsPerOp, b.NsPerOp) })
	return runs[len(runs)/2]
}

func fullTable(rows []row) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	fmt.Fprintln(table, "| Work\t| Ours\t| Allocs\t| Peer\t| Time\t| Allocs\t| Peer ÷ ours\t|")
	fmt.Fprintln(table, "|---\t|--:\t|--:\t|---\t|--:\t|--:\t|--:\t|")
	for _, r := range rows {
		fmt.Fprintf(table, "| %s\t| %s\t| %d\t| %s\t| %s\t| %d\t| %.2f\t|\n", r.work,
			threeDigits(r.ours.NsPerOp), r.ours.AllocsPerOp, r.peer, threeDigits(r.theirs.NsPerOp), r.theirs.AllocsPerOp, r.ratio())
	}
	_ = table.Flush() // A strings.Builder does not fail.
	return text.String()
}

func threeDigits(nanoseconds float64) time.Duration {
	d, unit := time.Duration(nanoseconds), time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}
