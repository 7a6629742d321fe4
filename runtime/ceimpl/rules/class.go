package rules

// class is a set of bytes, as a bit in the table classes.
type class uint16

const (
	letter class = 1 << iota
	digit
	hex
	crockford
	mailbox
	headerName
	uriScheme
	uriHost
	uriTail
)

const (
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits  = "0123456789"
)

var classes = func() (table [256]class) {
	const host = letters + digits + "-._~!$&'()*+,;="
	for c, members := range map[class]string{
		letter:     letters,
		digit:      digits,
		hex:        digits + "abcdefABCDEF",
		crockford:  digits + "abcdefghjkmnpqrstvwxyzABCDEFGHJKMNPQRSTVWXYZ",
		mailbox:    letters + digits + ".!#$%&'*+/=?^_`{|}~-",
		headerName: letters + digits + "!#$%&'*+-.^_`|~",
		uriScheme:  letters + digits + "+-.",
		uriHost:    host,
		uriTail:    host + ":@/?",
	} {
		for _, member := range []byte(members) {
			table[member] |= c
		}
	}
	return table
}()

// span returns the length of the longest prefix of s that is all in c.
func (c class) span(s string) int {
	for i := range len(s) {
		if classes[s[i]]&c == 0 {
			return i
		}
	}
	return len(s)
}

// has4 reports whether the first four bytes of s are in c. It takes one branch, where span takes eight.
func (c class) has4(s string) bool {
	return classes[s[3]]&classes[s[2]]&classes[s[1]]&classes[s[0]]&c != 0
}

// hasAll reports whether every byte of s is in c.
func (c class) hasAll(s string) bool { return c.skip(s) == "" }

// skip returns s without its longest prefix that is all in c. On long runs it beats span.
func (c class) skip(s string) string {
	for len(s) > 4 && c.has4(s) {
		s = s[4:]
	}
	return s[c.span(s):]
}
