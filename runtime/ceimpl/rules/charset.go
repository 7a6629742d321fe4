package rules

// charset is a set of bytes.
type charset [256]bool

const (
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits  = "0123456789"
)

var (
	digitChars      = newCharset(digits)
	hexChars        = newCharset(digits + "abcdefABCDEF")
	ulidChars       = newCharset(digits + "abcdefghjkmnpqrstvwxyzABCDEFGHJKMNPQRSTVWXYZ")
	labelChars      = newCharset(letters + digits + "-")
	mailboxChars    = newCharset(letters + digits + ".!#$%&'*+/=?^_`{|}~-")
	headerNameChars = newCharset(letters + digits + "!#$%&'*+-.^_`|~")
)

func newCharset(members string) *charset {
	var set charset
	for _, member := range []byte(members) {
		set[member] = true
	}
	return &set
}

// cut splits s before its first byte that is not in the set.
func (set *charset) cut(s string) (prefix, rest string) {
	for i := range len(s) {
		if !set[s[i]] {
			return s[:i], s[i:]
		}
	}
	return s, ""
}

// hasAll reports whether every byte of s is in the set.
func (set *charset) hasAll(s string) bool {
	_, rest := set.cut(s)
	return rest == ""
}
