package cehttp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// The headers of the validation handshake in the CloudEvents webhook specification.
const (
	requestOriginHeader = "WebHook-Request-Origin"
	allowedOriginHeader = "WebHook-Allowed-Origin"
	allowedRateHeader   = "WebHook-Allowed-Rate"
)

// answerHandshake gives or refuses consent. It requires no token, because a
// sender presents none until it delivers.
func (c *config) answerHandshake(w http.ResponseWriter, r *http.Request) {
	origin := r.Header.Get(requestOriginHeader)
	switch {
	case origin == "":
		newProblem(http.StatusBadRequest, "the handshake needs a "+requestOriginHeader+" header").write(w)
	case !slices.ContainsFunc(c.origins, func(allowed string) bool { return allowsOrigin(allowed, origin) }):
		newProblem(http.StatusForbidden, "the origin is not allowed").write(w)
	default:
		w.Header().Set(allowedOriginHeader, origin)
		w.Header().Set(allowedRateHeader, "*")
		w.WriteHeader(http.StatusOK)
	}
}

func allowsOrigin(allowed, origin string) bool {
	return allowed == "*" || strings.EqualFold(allowed, origin)
}

// Handshake asks the target whether it consents to deliveries from the origin
// given to [WithOrigin]. Call it before sending to a URL that someone else supplied.
//
// It returns the number of requests a minute that the target allows, or zero for
// no limit. From then on the Sender spaces its requests to keep that rate.
func (s *Sender) Handshake(ctx context.Context) (perMinute int, err error) {
	origin := s.config.header.Get(requestOriginHeader)
	if origin == "" {
		return 0, errors.New("cehttp: Handshake needs a Sender made with WithOrigin")
	}
	ctx, cancel := s.target.withTimeout(ctx)
	defer cancel()
	response, err := s.target.do(ctx, http.MethodOptions, s.config.finishMessage(http.Header{}, nil))
	if err != nil {
		return 0, fmt.Errorf("handshake: %w", err)
	}
	defer drain(response)
	if !succeeded(response) {
		return 0, fmt.Errorf("handshake: %w", s.target.statusError(response, 1))
	}
	if !allowsOrigin(response.Header.Get(allowedOriginHeader), origin) {
		return 0, fmt.Errorf("handshake: the target has not consented: its %s is not %q", allowedOriginHeader, origin)
	}
	if rate := response.Header.Get(allowedRateHeader); rate != "" && rate != "*" {
		if perMinute, err = strconv.Atoi(rate); err != nil || perMinute <= 0 {
			return 0, fmt.Errorf("handshake: the target's %s is %.40q, and has to be * or a number above zero", allowedRateHeader, rate)
		}
	}
	s.throttle.setRate(perMinute)
	return perMinute, nil
}
