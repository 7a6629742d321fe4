package cehttp

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const (
	requestOriginHeader = "WebHook-Request-Origin"
	allowedOriginHeader = "WebHook-Allowed-Origin"
	allowedRateHeader   = "WebHook-Allowed-Rate"
	tokenParameter      = "access_token"
)

// authorizes reports whether r has one of the tokens, if there are any.
func (c *config) authorizes(r *http.Request) bool {
	if len(c.tokens) == 0 {
		return true
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && c.knowsToken(strings.TrimSpace(token)) ||
		r.URL != nil && c.knowsToken(r.URL.Query().Get(tokenParameter))
}

// knowsToken compares digests, so that its timing hides the length of a token too.
func (c *config) knowsToken(token string) bool {
	given, matches := sha256.Sum256([]byte(token)), 0
	for _, known := range c.tokens {
		want := sha256.Sum256([]byte(known))
		matches |= subtle.ConstantTimeCompare(given[:], want[:])
	}
	return matches == 1
}

// answerHandshake consents or refuses. It asks for no token, as senders offer none yet.
func (c *config) answerHandshake(w http.ResponseWriter, r *http.Request) {
	origin := r.Header.Get(requestOriginHeader)
	allows := func(allowed string) bool { return allowed == "*" || strings.EqualFold(allowed, origin) }
	switch {
	case origin == "":
		newProblem(http.StatusBadRequest, "the handshake needs a "+requestOriginHeader+" header").write(w)
	case !slices.ContainsFunc(c.origins, allows):
		newProblem(http.StatusForbidden, "the origin is not allowed").write(w)
	default:
		w.Header().Set(allowedOriginHeader, origin)
		w.Header().Set(allowedRateHeader, "*")
		w.WriteHeader(http.StatusOK)
	}
}

// Handshake asks the target whether it consents to deliveries from the origin
// given to [WithOrigin]. Call it before sending to a URL that someone else
// supplied. It returns the requests per minute that the target allows, or zero
// for no limit; keeping to that is up to the caller.
func (s *Sender) Handshake(ctx context.Context) (perMinute int, err error) {
	origin := s.config.header.Get(requestOriginHeader)
	if origin == "" {
		return 0, errors.New("cehttp: Handshake needs a Sender made with WithOrigin")
	}
	ctx, cancel := s.target.attempt(ctx)
	defer cancel()
	response, err := s.target.do(ctx, http.MethodOptions, s.config.finishMessage(http.Header{}, nil))
	if err != nil {
		return 0, fmt.Errorf("handshake: %w", err)
	}
	defer drain(response)
	if !succeeded(response) {
		return 0, fmt.Errorf("handshake: %w", s.target.statusError(response, 1))
	}
	if allowed := response.Header.Get(allowedOriginHeader); allowed != "*" && !strings.EqualFold(allowed, origin) {
		return 0, fmt.Errorf("handshake: the target has not consented: its %s is not %q", allowedOriginHeader, origin)
	}
	perMinute, _ = strconv.Atoi(response.Header.Get(allowedRateHeader)) // The rate is optional, and may be *.
	return max(perMinute, 0), nil
}
