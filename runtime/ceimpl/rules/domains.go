package rules

import "strings"

const (
	maxLabelLength    = 63
	maxHostnameLength = 253 // Without a dot at the end.
)

// Email checks the rule string.email.
func Email(s string) bool {
	mailbox, rest := mailboxChars.cut(s)
	domain, found := strings.CutPrefix(rest, "@")
	if mailbox == "" || !found {
		return false
	}
	_, ok := lastLabel(domain)
	return ok
}

// Hostname checks the rule string.hostname.
func Hostname(s string) bool {
	s = strings.TrimSuffix(s, ".")
	last, ok := lastLabel(s)
	return ok && len(s) <= maxHostnameLength && !digitChars.hasAll(last)
}

// lastLabel returns the last label of a domain name, and whether the whole name is well-formed.
func lastLabel(domain string) (label string, ok bool) {
	for {
		label, rest := labelChars.cut(domain)
		if label == "" || len(label) > maxLabelLength || label[0] == '-' || label[len(label)-1] == '-' {
			return "", false
		}
		if rest == "" || rest[0] != '.' {
			return label, rest == ""
		}
		domain = rest[1:]
	}
}
