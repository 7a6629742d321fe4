package cehttp

import (
	"io"
	"net/http"
	"slices"
	"strings"
)

// WithLiveness makes a receiver answer GET and HEAD requests for path with 200,
// for as long as it is serving. The probe needs no token or signature.
func WithLiveness(path string) HandlerOption {
	return option(func(c *config) { c.addProbe("WithLiveness", path, nil) })
}

// WithReadiness makes a receiver answer GET and HEAD requests for path with 200
// if every check returns nil, and with 503 otherwise. A consumer's Ready method
// is such a check. Checks run on each probe, so they should return quickly.
//
// The probe needs no token or signature, so the error of a failed check is
// logged and is not put in the response.
func WithReadiness(path string, checks ...func() error) HandlerOption {
	return option(func(c *config) { c.addProbe("WithReadiness", path, checks) })
}

func (c *config) addProbe(optionName, path string, checks []func() error) {
	_, taken := c.probes[path]
	switch {
	case !strings.HasPrefix(path, "/") || strings.ContainsAny(path, "?#"):
		c.addError("%s needs a path such as /ready, not %q", optionName, path)
	case taken:
		c.addError("%s was given the path %q, which already has a probe", optionName, path)
	case slices.ContainsFunc(checks, func(check func() error) bool { return check == nil }):
		c.addError("%s was given a nil check", optionName)
	}
	if c.probes == nil {
		c.probes = map[string][]func() error{}
	}
	c.probes[path] = slices.Clone(checks)
}

func (c *config) answerProbe(w http.ResponseWriter, r *http.Request, checks []func() error) {
	w.Header().Set("Cache-Control", "no-store")
	for _, check := range checks {
		if err := check(); err != nil {
			c.log().WarnContext(r.Context(), "readiness check failed", "path", r.URL.Path, "error", err)
			newProblem(http.StatusServiceUnavailable, "a readiness check failed").write(w)
			return
		}
	}
	_, _ = io.WriteString(w, "ok\n")
}
