// Package secret keeps passwords and tokens out of error messages, whoever wrote the message.
package secret

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const mask = "xxxxx"

// shortest is the length below which a secret is not searched for. It would
// match ordinary words, and the gaps in them would give it away.
const shortest = 4

var (
	urlUserinfo = regexp.MustCompile(`(://)[^\s"]*@`)
	urlQuery    = regexp.MustCompile(`(://[^\s"?]*\?)[^\s"]*[^\s":,;]`)
)

// Set is the secrets that the program has been given. The zero value is empty.
type Set struct{ spellings []string }

// Add records secrets, in each spelling that a message may use for them.
func (s *Set) Add(secrets ...string) {
	for _, secret := range secrets {
		if len(secret) >= shortest {
			quoted := strconv.Quote(secret)
			s.spellings = append(s.spellings, secret, quoted[1:len(quoted)-1], url.QueryEscape(secret), url.PathEscape(secret))
		}
	}
	// A secret that contains another has to be masked first.
	slices.SortFunc(s.spellings, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

// Redact masks the recorded secrets in a message, and the user information and query of any URL.
func (s *Set) Redact(message string) string {
	for _, spelling := range s.spellings {
		message = strings.ReplaceAll(message, spelling, mask)
	}
	message = urlUserinfo.ReplaceAllString(message, "${1}"+mask+"@")
	return urlQuery.ReplaceAllString(message, "${1}"+mask)
}

// credentialFlag finds the name of a flag for a credential, even if it is mistyped.
var credentialFlag = regexp.MustCompile(`^-H|(?i)^-.*(pas+w|token|secret|header|user|auth)`)

// InArguments returns the arguments that may hold a secret, for a command line that
// could not be parsed. Those are the URLs and connection strings, and all that stands
// between a flag for a credential and the next flag, as a value may lack its quotes.
func InArguments(args []string) *Set {
	set := new(Set)
	var valueIsNext, afterCredential bool
	for _, arg := range args {
		name, value, hasValue := strings.Cut(arg, "=")
		isFlag := strings.HasPrefix(arg, "-") && !valueIsNext
		if isFlag {
			afterCredential = credentialFlag.MatchString(name)
		} else {
			value = arg
		}
		if afterCredential || strings.ContainsAny(value, "@?=") {
			set.Add(value)
		}
		valueIsNext = isFlag && afterCredential && !hasValue
	}
	return set
}
