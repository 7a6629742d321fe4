package cehttp

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"
)

// tokenParameter is the query parameter that can carry a bearer token.
const tokenParameter = "access_token"

// hasValidToken reports whether r presents one of the tokens, or none is required.
func (c *config) hasValidToken(r *http.Request) bool {
	if len(c.tokens) == 0 {
		return true
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") && c.knowsToken(strings.TrimSpace(token)) {
		return true
	}
	return r.URL != nil && c.knowsToken(r.URL.Query().Get(tokenParameter))
}

// knowsToken compares digests, so that its timing does not even reveal a token's length.
func (c *config) knowsToken(token string) bool {
	given, matches := sha256.Sum256([]byte(token)), 0
	for _, known := range c.tokens {
		want := sha256.Sum256([]byte(known))
		matches |= subtle.ConstantTimeCompare(given[:], want[:])
	}
	return matches == 1
}
