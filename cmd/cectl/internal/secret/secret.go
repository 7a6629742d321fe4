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

// credentialWord finds an argument that is, or is near, the name of a credential.
var credentialWord = regexp.MustCompile(`(?i)^-H|^-.*(pass|token|secret|header|user|auth)`)

// InArguments returns the arguments that may hold a secret, for a command line
// that could not be parsed. Those are the URLs and connection strings, and all
// that stands between a flag for a credential and the next long flag.
func InArguments(args []string) *Set {
	set := new(Set)
	afterCredentialFlag := false
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		switch {
		case credentialWord.MatchString(name):
			afterCredentialFlag = true
			set.Add(value, strings.TrimPrefix(arg, "-H"))
			set.spellings = slices.DeleteFunc(set.spellings, func(s string) bool { return s == name })
		case strings.HasPrefix(arg, "--"):
			afterCredentialFlag = false
			if strings.ContainsAny(value, "@?=") {
				set.Add(value)
			}
		case afterCredentialFlag || strings.ContainsAny(arg, "@?="):
			set.Add(arg)
		}
	}
	return set
}
