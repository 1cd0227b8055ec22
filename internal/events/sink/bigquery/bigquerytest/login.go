package bigquerytest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/golang-jwt/jwt/v5"

	"hotpath/internal/events/sink/bigquery/rest"
	"hotpath/internal/testbed"
)

var accountKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// A login gives a token to a service account that signs for it.
type login struct {
	keyFile string
	token   atomic.Pointer[string]
}

func startLogin(t testbed.T) *login {
	key, err := accountKey()
	testbed.Must(t, err)
	l := new(login)
	l.token.Store(new(rand.Text()))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		claims := jwt.MapClaims{}
		_, err := jwt.ParseWithClaims(r.FormValue("assertion"), claims, func(*jwt.Token) (any, error) { return &key.PublicKey, nil })
		if err != nil || claims["scope"] != "https://www.googleapis.com/auth/bigquery" {
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
			return
		}
		_ = json.MarshalWrite(w, object{"access_token": l.token.Load(), "token_type": "Bearer", "expires_in": 3600})
	}))
	t.Cleanup(server.Close)
	account, err := json.Marshal(object{
		"type": "service_account", "client_email": "hotpath@shop.example", "token_uri": server.URL,
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	testbed.Must(t, err)
	l.keyFile = testbed.WriteFile(t, t.TempDir(), "key.json", string(account))
	return l
}

func (l *login) check(r *http.Request) *rest.Error {
	if r.Header.Get("Authorization") != "Bearer "+*l.token.Load() {
		return &rest.Error{Status: http.StatusUnauthorized, Reason: "authError", Message: "Invalid Credentials"}
	}
	return nil
}

// KeyFile is for GOOGLE_APPLICATION_CREDENTIALS. It leads only to loopback.
func (s *Server) KeyFile() string { return s.login.keyFile }

// RevokeTokens makes those that have been given out useless.
func (s *Server) RevokeTokens() { s.login.token.Store(new(rand.Text())) }

// Env has a process log in to the server, and trust it.
func (s *Server) Env(t testbed.T) []string {
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
	return []string{"GOOGLE_APPLICATION_CREDENTIALS=" + s.KeyFile(), "SSL_CERT_FILE=" + testbed.WriteFile(t, t.TempDir(), "ca.pem", string(certificate))}
}
