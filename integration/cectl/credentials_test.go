package cectl

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/kafkatest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

// Every secret in these tests has the word hunter in it.
const (
	password        = "hunter 2/@+hunter"
	escapedPassword = "hunter%202%2F%40+hunter"
	token           = "hunter2token"
)

func wantNoSecret(t testing.TB, p *process) {
	t.Helper()
	if all := p.stdout.String() + p.stderr.String(); strings.Contains(all, "hunter") {
		t.Errorf("%q printed a secret: %s", p.Args[1:], all)
	}
}

// certificate is for 127.0.0.1. It is its own authority, and serves both a server and its clients.
type certificate struct {
	certFile, keyFile string
	server            *tls.Config
}

func newCertificate(t *testing.T) certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	tt.Check(t, err)
	template := &x509.Certificate{
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	certDER, certErr := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	certPEM, keyPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	tt.Check(t, errors.Join(certErr, keyErr, err))
	clients := x509.NewCertPool()
	clients.AppendCertsFromPEM(certPEM)
	return certificate{
		writeFile(t, string(certPEM)), writeFile(t, string(keyPEM)),
		&tls.Config{Certificates: []tls.Certificate{pair}, ClientCAs: clients, ClientAuth: tls.RequireAndVerifyClientCert},
	}
}

func (c certificate) flags(more ...string) []string {
	return append([]string{"--cacert", c.certFile, "--cert", c.certFile, "--key", c.keyFile}, more...)
}

func TestHTTPSWithTokens(t *testing.T) {
	t.Parallel()
	cert := newCertificate(t)
	url, tail := listen(t, "https", cert.flags("--token", token, "--count", "3")...)
	send := func(args ...string) *process {
		return cectl(t, append([]string{"send", url, "--events", "-"}, args...)...).withInput(eventLine(1))
	}
	send("--token", token).fails(1, "certificate")
	send(cert.flags("--token", "hunter-wrong")...).fails(1, "401")
	send(cert.flags("--token-file", writeFile(t, "\uFEFF"+token+"\r\n"))...).succeeds()
	send(cert.flags("-H", "Authorization: Bearer "+token)...).succeeds()
	send(cert.flags()...).withEnv("CECTL_TOKEN=" + token).succeeds()
	wantNoSecret(t, tail.exits(0))
}

func TestNATSCredentials(t *testing.T) {
	t.Parallel()
	// connects tells a refused connection from an accepted one, which gets as far as looking for the topic.
	connects := func(p *process, accepted bool) {
		t.Helper()
		p.Args = append(p.Args, "--topic", "orders")
		p.fails(1, map[bool]string{true: "no topic", false: "cannot connect"}[accepted])
		wantNoSecret(t, p)
	}
	with := func(userinfo, url string) string { return strings.Replace(url, "://", "://"+userinfo+"@", 1) }

	url := natstest.StartWith(t, fmt.Sprintf("authorization { token: %q }", token)).URL()
	connects(cectl(t, "status", with(token, url)), true)
	connects(cectl(t, "status", with("hunter-wrong", url)), false)
	connects(cectl(t, "status", url).withEnv("NATS_TOKEN="+token), true)

	cert := newCertificate(t)
	user, err := nkeys.CreateUser()
	tt.Check(t, err)
	public, _ := user.PublicKey()
	seed, _ := user.Seed()
	url = natstest.StartWith(t, fmt.Sprintf(`
		tls { cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true, timeout: 60 }
		authorization { users: [{user: oncall, password: %[3]q}, {nkey: %s}], timeout: 60 }`, cert.certFile, cert.keyFile, password, public)).URL()
	connects(cectl(t, append([]string{"status", with("oncall:"+escapedPassword, url)}, cert.flags()...)...), true)
	connects(cectl(t, append([]string{"status", url}, cert.flags("--nkey", writeFile(t, string(seed)+"\r\n"))...)...), true)
	connects(cectl(t, "status", url).withEnv("NATS_USER=oncall", "NATS_PASSWORD="+password,
		"NATS_CA="+cert.certFile, "NATS_CERT="+cert.certFile, "NATS_KEY="+cert.keyFile), true)
	connects(cectl(t, "status", with("oncall:"+escapedPassword, url)), false)

	config, creds := operatorMode(t)
	url = natstest.StartWith(t, config).URL()
	connects(cectl(t, "status", url), false)
	connects(cectl(t, "status", url, "--creds", writeFile(t, strings.ReplaceAll(creds, "\n", "\r\n"))), true)
	connects(cectl(t, "status", url).withEnv("NATS_CREDS="+writeFile(t, creds)), true)
}

// operatorMode returns the configuration of a NATS server that trusts one operator, and a user's credentials file.
func operatorMode(t *testing.T) (config, creds string) {
	newKey := func(create func() (nkeys.KeyPair, error)) (nkeys.KeyPair, string) {
		pair, err := create()
		tt.Check(t, err)
		public, _ := pair.PublicKey()
		return pair, public
	}
	sign := func(claims jwt.Claims, signer nkeys.KeyPair) string {
		signed, err := claims.Encode(signer)
		tt.Check(t, err)
		return signed
	}
	operator, operatorID := newKey(nkeys.CreateOperator)
	_, systemID := newKey(nkeys.CreateAccount)
	account, accountID := newKey(nkeys.CreateAccount)
	user, userID := newKey(nkeys.CreateUser)
	accountClaims := jwt.NewAccountClaims(accountID)
	accountClaims.Limits.DiskStorage = jwt.NoLimit
	seed, _ := user.Seed()
	file, err := jwt.FormatUserConfig(sign(jwt.NewUserClaims(userID), account), seed)
	tt.Check(t, err)
	return fmt.Sprintf("operator: %s\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: {%[2]s: %s, %s: %s}",
		sign(jwt.NewOperatorClaims(operatorID), operator), systemID, sign(jwt.NewAccountClaims(systemID), operator),
		accountID, sign(accountClaims, operator)), string(file)
}

func TestKafkaSASLOverTLS(t *testing.T) {
	t.Parallel()
	cert := newCertificate(t)
	server := kafkatest.StartFake(t, kfake.TLS(cert.server), kfake.EnableSASL(), kfake.SeedTopics(1, "orders"),
		kfake.Superuser("PLAIN", "plain", password), kfake.Superuser("SCRAM-SHA-256", "short", password), kfake.Superuser("SCRAM-SHA-512", "long", password))
	send := func(userinfo string, args ...string) *process {
		command := []string{"send", "kafka://" + userinfo + server.Address, "--topic", "orders", "--events", "-"}
		return cectl(t, append(command, cert.flags(args...)...)...).withInput(eventLine(1))
	}
	wantNoSecret(t, send("plain:"+escapedPassword+"@").exits(0))
	send("", "--sasl", "scram-sha-256", "--user", "short", "--password-file", writeFile(t, password+"\n")).succeeds()
	send("").withEnv("KAFKA_SASL_MECHANISM=SCRAM-SHA-512", "KAFKA_SASL_USERNAME=long", "KAFKA_SASL_PASSWORD="+password).succeeds()
	for _, refused := range []*process{send(""), send("plain:hunter-wrong@")} {
		refused.fails(1, "SASL")
		wantNoSecret(t, refused)
	}
}

func TestNoErrorHasASecret(t *testing.T) {
	t.Parallel()
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, basic, _ := r.BasicAuth()
		http.Error(w, fmt.Sprint(r.URL.RawQuery, r.Header["Authorization"], r.Header["X-Key"], basic), http.StatusForbidden)
	}))
	defer echo.Close()
	closed := loopbackPort(t, false)
	for _, line := range []string{
		"status kafka://u:hunter2/x@CLOSED -t t", "status kafka://u:hunter%zz@CLOSED -t t", "status kafka://u:hunter2 -t t",
		"status nats://hunter/2@CLOSED -t t", "status nats://u:hunter2@CLOSED,nats://u:hunter2@CLOSED -t t", "status amqp://u:hunter2@CLOSED -t t",
		"status u:hunter2@CLOSED -t t", "migrate password=hunter2", "migrate postgres://u:1?hunter@CLOSED", "migrate postgres://u:1#hunter@CLOSED",
		"migrate postgres://u:hunter2@CLOSED?sslmode=bad", "migrate postgres://CLOSED?password=hunter2&connect_timeout=x",
		"migrate postgres://CLOSED?pool_max_conns=x&sslpassword=hunter2",
		"postgres://u:hunter2@CLOSED", "status kafka://CLOSED kafka://u:hunter2@CLOSED", "tail --count kafka://u:hunter2@CLOSED",
		"tail --from=kafka://u:hunter2@CLOSED", "tail ECHO --pasword=hunter2", "tail ECHO --password -hunter2", "tail ECHO --password --hunter2",
		"tail ECHO --password my hunter2", "tail ECHO --token hunter2 --token-file hunter3", "tail ECHO -H Authorization: Bearer hunter2",
		"check a --token hunter2", "check -s ECHO?key=hunter2 a", "check -s KINDS postgres://u:hunter2@CLOSED",
		"tail ECHO --token-file hunter2", "status nats://CLOSED -t t --creds hunter2", "status nats://CLOSED -t t --nkey hunter2",
		"send ECHO --events - -H hunter2", "send ECHO --events - -H X-Key:hunter2", "send ECHO --events - --token hunter2",
		"send ECHO --events - --user u --password hunter2", "send ECHO --events - --user u:hunter2", "send ECHO?code=hunter2 --events -", "send http://CLOSED?code=hunter2 --events -",
	} {
		line = strings.NewReplacer("CLOSED", closed, "ECHO", echo.URL, "KINDS", kindsSchema).Replace(line)
		p := cectl(t, strings.Fields(line)...).withInput(eventLine(1))
		if p.Run() == nil {
			t.Errorf("%s succeeded", line)
		}
		wantNoSecret(t, p)
	}
}
