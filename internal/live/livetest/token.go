package livetest

import (
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// Token signs a viewer's token for some names or patterns.
func Token(secret string, lasts time.Duration, documents ...string) string {
	claims := jwt.MapClaims{"exp": time.Now().Add(lasts).Unix(), "documents": documents}
	signed, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret)) // Any bytes will do as a key.
	return signed
}
