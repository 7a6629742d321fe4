// Command table reads the output of go test -bench, and prints one Markdown
// table with the median of each benchmark beside that of its peers.
package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/tools/benchmark/parse"
)

func main() {
	log.SetFlags(0)
	if err := tabulate(os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

var processorSuffix = regexp.MustCompile(`-\d+$`)

func tabulate(in io.Reader, out io.Writer) error {
	var names []string
	runs := map[string][]*parse.Benchmark{}
	var failure error
	for lines := bufio.NewScanner(in); lines.Scan(); {
		log.Print(lines.Text()) // Progress, and the cause of any failure.
		if strings.HasPrefix(lines.Text(), "FAIL") {
			failure = errors.New("a benchmark failed")
		}
		if run, err := parse.ParseLine(lines.Text()); err == nil {
			name := processorSuffix.ReplaceAllString(strings.TrimPrefix(run.Name, "Benchmark"), "")
			if runs[name] == nil {
				names = append(names, name)
			}
			runs[name] = append(runs[name], run)
		}
	}

	table := tabwriter.NewWriter(out, 0, 0, 1, ' ', 0)
	fmt.Fprintln(table, "| Work\t| Ours\t| Allocs\t| Peer\t| Time\t| Allocs\t| Peer ÷ ours\t|")
	fmt.Fprintln(table, "|---\t|--:\t|--:\t|---\t|--:\t|--:\t|--:\t|")
	for _, name := range names {
		work, peer := path.Split(name)
		if peer == "ours" || runs[work+"ours"] == nil {
			continue
		}
		ours, theirs := median(runs[work+"ours"]), median(runs[name])
		fmt.Fprintf(table, "| %s\t| %s\t| %d\t| %s\t| %s\t| %d\t| %.2f\t|\n", strings.TrimSpace(strings.ReplaceAll(work, "/", " ")),
			threeDigits(ours.NsPerOp), ours.AllocsPerOp, peer, threeDigits(theirs.NsPerOp), theirs.AllocsPerOp, theirs.NsPerOp/ours.NsPerOp)
	}
	return errors.Join(table.Flush(), failure)
}

func median(runs []*parse.Benchmark) *parse.Benchmark {
	slices.SortFunc(runs, func(a, b *parse.Benchmark) int { return cmp.Compare(a.NsPerOp, b.NsPerOp) })
	return runs[len(runs)/2]
}

func threeDigits(nanoseconds float64) time.Duration {
	d, unit := time.Duration(nanoseconds), time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}
