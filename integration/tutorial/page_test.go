//go:build interop

package tutorial_test

import (
	"regexp"
	"strings"
)

// block is a fenced block of the page. Its language says what a reader does with it:
//
//   - go and proto: save it as a file.
//   - diff: make that change to a file.
//   - sh: run it. The page does not show the output.
//   - console: run each line that begins with "$ ". The lines after it are its output.
type block struct {
	language, text string
	// file is the last file name in the prose since the block before, if there is one.
	file string
}

var (
	proseAndBlock = regexp.MustCompile("(?s)(.*?)```(\\w*)\n(.*?)```")
	fileName      = regexp.MustCompile("(?s).*`([\\w/]+\\.(?:go|proto))`")
)

func blocksOf(page string) []block {
	var blocks []block
	for _, match := range proseAndBlock.FindAllStringSubmatch(page, -1) {
		b := block{language: match[2], text: match[3]}
		if name := fileName.FindStringSubmatch(match[1]); name != nil {
			b.file = name[1]
		}
		blocks = append(blocks, b)
	}
	return blocks
}

// exchange is a command of a console block, with the output that the page shows.
type exchange struct{ command, output string }

func (b block) exchanges() []exchange {
	var all []exchange
	for _, text := range strings.Split("\n"+b.text, "\n$ ")[1:] {
		command, output, _ := strings.Cut(text, "\n")
		all = append(all, exchange{command, output})
	}
	return all
}

// change returns the lines of a diff block before and after the change.
func (b block) change() (before, after string) {
	for line := range strings.Lines(b.text) {
		if line[0] != '+' {
			before += line[1:]
		}
		if line[0] != '-' {
			after += line[1:]
		}
	}
	return before, after
}
