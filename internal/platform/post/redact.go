package post

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net/url"
	"regexp"
)

// quoted matches what %q prints.
var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// Redact makes an error of an HTTP client fit for logs, or returns nil for nil. net/http quotes the
// URL, and whatever it cannot parse of an answer. A server that echoes the request puts its path,
// query and headers there, in any spelling, so everything that is quoted goes.
func Redact(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	// A certificate is checked before anything is sent, and its names help to mend the fault.
	_, isCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	if err == nil || isCertificate {
		return err
	}
	return redacted{err}
}

type redacted struct{ cause error }

func (r redacted) Error() string { return quoted.ReplaceAllString(r.cause.Error(), "[redacted]") }
func (r redacted) Unwrap() error { return r.cause }

// RedactLog wraps the output of package log, to which net/http writes what a server sends behind its
// answer. Other lines pass unchanged.
func RedactLog(w io.Writer) io.Writer { return redactedLog{w} }

type redactedLog struct{ io.Writer }

func (l redactedLog) Write(line []byte) (int, error) {
	if !bytes.Contains(line, []byte("Unsolicited response received")) {
		return l.Writer.Write(line)
	}
	_, err := l.Writer.Write(quoted.ReplaceAll(line, []byte("[redacted]")))
	return len(line), err
}
