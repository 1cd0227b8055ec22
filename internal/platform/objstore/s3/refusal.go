package s3

import (
	"encoding/xml"
	"fmt"
	"io"
	"net/http"

	"hotpath/internal/platform/objstore"
)

const maxRefusalSize = 64 << 10

// A refusal is an answer other than success. The rest of its body, which can quote the signed
// request with its session token, is not kept.
type refusal struct {
	Code    string
	Message string
	Details string // Google's

	status int
	region string
}

func readRefusal(response *http.Response) *refusal {
	r := &refusal{status: response.StatusCode}
	// Whatever stands in for the XML, such as a proxy's page, the status is enough to go by.
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalSize))
	_ = xml.Unmarshal(body, r)
	if r.status/100 == 3 || r.status == http.StatusBadRequest {
		r.region = response.Header.Get("X-Amz-Bucket-Region")
	}
	return r
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("the store answered %d %s", r.status, http.StatusText(r.status))
	if r.Code != "" {
		text = fmt.Sprintf("the store answered %d %.60s: %.300s", r.status, r.Code, r.Message)
	}
	if r.region != "" {
		text += fmt.Sprintf(" (the bucket's `region` is %.40s)", r.region)
	}
	return text
}

func (r *refusal) isNotImplemented() bool {
	return r.status == http.StatusNotImplemented || r.Code == "NotImplemented"
}

func (r *refusal) mayBeAboutRange() bool {
	return r.status == http.StatusRequestedRangeNotSatisfiable || r.status == http.StatusBadRequest
}

// isAboutKey knows the codes with which S3, Google and MinIO refuse a name.
func (r *refusal) isAboutKey() bool {
	switch r.Code {
	case "KeyTooLongError", "InvalidURI", "InvalidObjectName", "XMinioInvalidObjectName", "XMinioInvalidResourceName":
		return true
	}
	return r.status == http.StatusRequestURITooLong
}

// Unwrap gives the contract's name for the refusal, or nil for one that may pass.
func (r *refusal) Unwrap() error {
	switch {
	case r.status == http.StatusNotFound && r.Code != "NoSuchBucket":
		return objstore.ErrMissing
	// A wrong key or clock is a 403 too, and must never be taken for a missing object.
	case r.status == http.StatusForbidden && (r.Code == "AccessDenied" || r.Code == ""):
		return objstore.ErrForbidden
	case r.status == http.StatusServiceUnavailable, r.status == http.StatusTooManyRequests:
		return objstore.ErrSlowDown
	case r.status >= http.StatusInternalServerError, r.status == http.StatusRequestTimeout, r.Code == "RequestTimeout":
		return nil
	case r.isAboutKey():
		return objstore.ErrInvalidKey
	}
	return objstore.ErrInvalid
}
