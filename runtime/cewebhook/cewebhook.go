// Package cewebhook signs and verifies webhook deliveries as the Standard Webhooks
// specification says, so that a customer can check them with a library in any
// language. Pass [Keys] to cehttp.WithSigner or cehttp.WithVerifier.
//
// It is separate from cehttp so that only programs that sign link the Standard
// Webhooks library.
package cewebhook

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const (
	secretPrefix        = "whsec_"
	secretBytes         = 32
	defaultReplayWindow = 5 * time.Minute
)

// NewSecret returns a random secret for one endpoint, in the form "whsec_…".
func NewSecret() string {
	key := make([]byte, secretBytes)
	_, _ = rand.Read(key) // It never returns an error.
	return secretPrefix + base64.StdEncoding.EncodeToString(key)
}

// Keys holds the secrets of one endpoint. It signs with all of them, and accepts a
// signature made with any. It is safe for concurrent use.
type Keys struct {
	// ReplayWindow is how far the time of signing may be from the receiver's clock,
	// in either direction. Zero means 5 minutes. Set it before the keys are used.
	ReplayWindow time.Duration

	secrets []*standardwebhooks.Webhook
}

// NewKeys returns the keys for one or more secrets in the form "whsec_…". White
// space around a secret is dropped, and an empty secret is an error.
//
// To rotate a secret, give the sender both the new and the old one until the
// receiver has changed to the new one.
func NewKeys(secrets ...string) (*Keys, error) {
	if len(secrets) == 0 {
		return nil, errors.New("cewebhook: NewKeys needs at least one secret")
	}
	keys := new(Keys)
	for i, text := range secrets {
		secret, err := standardwebhooks.NewWebhook(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("cewebhook: secret %d of %d is not %s followed by base64: %w", i+1, len(secrets), secretPrefix, err)
		}
		keys.secrets = append(keys.secrets, secret)
	}
	return keys, nil
}

// errNoSecrets keeps a nil or zero Keys from signing nothing, or accepting anything.
var errNoSecrets = errors.New("cewebhook: the keys were not made by NewKeys")

// Sign sets the webhook-id, webhook-timestamp and webhook-signature headers for body.
func (k *Keys) Sign(header http.Header, messageID string, body []byte) error {
	if k == nil || len(k.secrets) == 0 {
		return errNoSecrets
	}
	now := time.Now()
	signatures := make([]string, len(k.secrets))
	for i, secret := range k.secrets {
		var err error
		if signatures[i], err = secret.Sign(messageID, now, body); err != nil {
			return err
		}
	}
	header.Set(standardwebhooks.HeaderWebhookID, messageID)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	return nil
}

// Verify returns nil if header holds a signature of body that was made with one of
// the secrets, within the replay window.
func (k *Keys) Verify(header http.Header, body []byte) error {
	if k == nil || len(k.secrets) == 0 {
		return errNoSecrets
	}
	for _, name := range []string{
		standardwebhooks.HeaderWebhookID, standardwebhooks.HeaderWebhookTimestamp, standardwebhooks.HeaderWebhookSignature,
	} {
		if header.Get(name) == "" {
			return fmt.Errorf("the %s header is missing", name)
		}
	}
	// The library's own window is fixed, so the time is checked here.
	if err := k.checkTimestamp(header.Get(standardwebhooks.HeaderWebhookTimestamp)); err != nil {
		return err
	}
	for _, secret := range k.secrets {
		if secret.VerifyIgnoringTimestamp(body, header) == nil {
			return nil
		}
	}
	return errors.New("it does not match the body, or was made with another secret")
}

func (k *Keys) checkTimestamp(text string) error {
	seconds, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return fmt.Errorf("the %s header is not a number of seconds", standardwebhooks.HeaderWebhookTimestamp)
	}
	window, now := cmp.Or(k.ReplayWindow, defaultReplayWindow), time.Now()
	if seconds < now.Add(-window).Unix() || seconds > now.Add(window).Unix() {
		return fmt.Errorf("the %s header is more than %v from the receiver's clock", standardwebhooks.HeaderWebhookTimestamp, window)
	}
	return nil
}
