// Command table reads the output of go test -bench, and prints a Markdown table
// with the median of each benchmark beside that of its peers.
//
// A benchmark makes rows when the last part of its name is "ours", and another
// differs from it only in that part, which names the peer.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
)

func main() {
	docs := flag.String("docs", "", "also rewrite the figures and the chart in this directory, which needs a run of all benchmarks")
	flag.Parse()
	log.SetFlags(0)
	rows, err := readRows(os.Stdin, os.Stderr)
	fmt.Print(fullTable(rows))
	if err == nil && *docs != "" {
		err = publish(*docs, rows)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func publish(dir string, rows []row) error {
	summaries, err := summarise(rows)
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "performance.svg"), []byte(chart(summaries)), 0o644),
		replaceFigures(filepath.Join(dir, "performance.md"), summaryTable(summaries)),
		replaceFigures(filepath.Join(dir, "benchmarks.md"), fullTable(rows)),
	)
}

// replaceFigures puts text between the two markers of a page.
func replaceFigures(path, text string) error {
	const begin, end = "<!-- make bench writes what follows -->\n", "<!-- end of what make bench writes -->\n"
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(page), begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return fmt.Errorf("%s lacks the lines %q and %q", path, begin, end)
	}
	return os.WriteFile(path, []byte(before+begin+"\n"+text+"\n"+end+after), 0o644)
}
