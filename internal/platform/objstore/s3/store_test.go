package s3

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/objstore/objstoretest"
)

func TestAServiceWithoutConditionalWritesIsFoundOut(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"ignores them": func(http.ResponseWriter, *http.Request) {},
		"refuses them": func(w http.ResponseWriter, _ *http.Request) { refuse(w, 501, "NotImplemented", "") },
		"knows only If-None-Match": func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("If-None-Match") != "" {
				refuse(w, 412, "PreconditionFailed", "")
			}
		},
	} {
		assert.ErrorIs(t, objstore.CheckSwap(t.Context(), fake(t, handler).Store(), "probe"), objstore.ErrUnconditional, name)
	}
}

func TestACopyThatFailsAfterIts200IsRepeatedBeforeTheDelete(t *testing.T) {
	var methods []string
	store := fake(t, func(w http.ResponseWriter, r *http.Request) {
		methods = append(methods, r.Method)
		if len(methods) == 1 {
			refuse(w, 200, "InternalError", "")
			return
		}
		_, _ = io.WriteString(w, "<CopyObjectResult/>")
	}).Store()
	require.NoError(t, store.Move(t.Context(), "a", "b"))
	assert.Equal(t, []string{"PUT", "PUT", "DELETE"}, methods)
}

func TestAListingGoesOnOverPages(t *testing.T) {
	store := fake(t, func(w http.ResponseWriter, r *http.Request) {
		token := r.FormValue("continuation-token")
		fmt.Fprintf(w, "<ListBucketResult><IsTruncated>%t</IsTruncated><NextContinuationToken>x%s</NextContinuationToken>"+
			"<Contents><Key>pre/</Key></Contents><Contents><Key>pre/a+%[2]s</Key></Contents></ListBucketResult>", token != "xx", token)
	}).Store()
	assert.Equal(t, []string{"a+", "a+x", "a+xx"}, objstoretest.Keys(t, store, "", ""))
}
