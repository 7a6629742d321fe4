package main_test

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestBillingReceivesWhatOrdersSends(t *testing.T) {
	for _, transport := range []string{"memory", "http"} {
		output, err := exec.CommandContext(t.Context(), "go", "run", ".", "-transport", transport).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", transport, err, output)
		}
		ids := func(verb string) (ids []string) {
			for _, match := range regexp.MustCompile(verb+` +com\.example\S+ ([\w-]+)`).FindAllSubmatch(output, -1) {
				ids = append(ids, string(match[1]))
			}
			return ids
		}
		if len(ids("sent")) != 4 || !slices.Equal(ids("sent"), ids("received")) || !strings.Contains(string(output), "total_cents: must be greater than 0") {
			t.Errorf("%s printed:\n%s", transport, output)
		}
	}
}

func TestATransportWithoutItsFlagIsRefused(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "go", "run", ".", "memory").CombinedOutput()
	if err == nil || !strings.Contains(string(output), `unexpected argument "memory"`) {
		t.Errorf("%v, and printed:\n%s", err, output)
	}
}
