package rules

import "strings"

// Email checks the rule string.email.
func Email(s string) bool {
	at := mailbox.span(s)
	if at == 0 || at == len(s) || s[at] != '@' {
		return false
	}
	end := readDomain(s[at+1:])
	return end == inWord || end == inNumber
}

// Hostname checks the rule string.hostname, by which the last label is no number.
func Hostname(s string) bool {
	const longest = 253 // Without a dot at the end.
	end := readDomain(s)
	return end == inWord && len(s) <= longest || end == afterWord && len(s) <= longest+1
}

// A domainState says what has been read of a domain name. It is the offset of six
// bits in a word of domainSteps, so that a step is one shift and takes no branch.
type domainState = uint64

const (
	malformed domainState = 6 * iota
	atLabel
	inNumber
	inWord
	afterHyphen
	afterWord // The dot after a label that is no number.
)

// domainSteps holds, for each byte, the state that it leads to from every state.
var domainSteps = func() (steps [256]uint64) {
	for bytes, moves := range map[string]map[domainState]domainState{
		letters: {atLabel: inWord, afterWord: inWord, inNumber: inWord, inWord: inWord, afterHyphen: inWord},
		digits:  {atLabel: inNumber, afterWord: inNumber, inNumber: inNumber, inWord: inWord, afterHyphen: inWord},
		"-":     {inNumber: afterHyphen, inWord: afterHyphen, afterHyphen: afterHyphen},
		".":     {inNumber: atLabel, inWord: afterWord},
	} {
		for _, c := range []byte(bytes) {
			for from, to := range moves {
				steps[c] |= to << from
			}
		}
	}
	return steps
}()

func readDomain(s string) domainState {
	const longestLabel, stateBits = 63, 1<<6 - 1
	if len(s) > longestLabel {
		for label := range strings.SplitSeq(s, ".") {
			if len(label) > longestLabel {
				return malformed
			}
		}
	}
	step := func(from domainState, c byte) domainState { return domainSteps[c] >> (from & stateBits) }
	state := atLabel
	for ; len(s) > 4; s = s[4:] {
		state = step(step(step(step(state, s[0]), s[1]), s[2]), s[3])
	}
	for _, c := range []byte(s) {
		state = step(state, c)
	}
	return state & stateBits
}
