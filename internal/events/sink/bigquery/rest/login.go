package rest

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

const scope = "https://www.googleapis.com/auth/bigquery"

// A login gets tokens from the Application Default Credentials, which it looks for when first asked. A nil
// one does nothing.
type login struct {
	timeout time.Duration

	mu     sync.Mutex
	tokens oauth2.TokenSource
}

func (l *login) authorize(r *http.Request) error {
	if l == nil {
		return nil
	}
	// A token source takes no context, and a stop must not wait for it.
	var token *oauth2.Token
	done := make(chan error, 1)
	go func() {
		var err error
		token, err = l.token()
		done <- err
	}()
	select {
	case <-r.Context().Done():
		return fmt.Errorf("cannot log in to Google: %w", r.Context().Err())
	case err := <-done:
		if err != nil {
			l.forget()
			return fmt.Errorf("cannot log in to Google: %w", err)
		}
	}
	token.SetAuthHeader(r)
	return nil
}

func (l *login) token() (*oauth2.Token, error) {
	tokens, err := l.source()
	if err != nil {
		return nil, err
	}
	return tokens.Token()
}

func (l *login) source() (oauth2.TokenSource, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tokens != nil {
		return l.tokens, nil
	}
	ctx := context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Timeout: l.timeout})
	tokens, err := google.DefaultTokenSource(ctx, scope)
	l.tokens = tokens
	return tokens, err
}

// forget has the credentials read again, since their key may have been replaced.
func (l *login) forget() {
	if l != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.tokens = nil
	}
}
