package s3

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/objstore/objstoretest"
	"hotpath/internal/testbed"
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

func TestADirectoryBucketIsListedInOrderThoughItsServiceHasNone(t *testing.T) {
	testbed.UseAWSEnv(t)
	keys := []string{"pre/b/2", "pre/c", "pre/a/1", "pre/b/1/x", "pre/b-1", "pre/.hidden/1", "pre/b/0", "other"}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("start-after") != "" {
			refuse(w, 501, "NotImplemented", "")
			return
		}
		var listed []string
		prefix := r.FormValue("prefix")
		for _, key := range keys {
			rest, matches := strings.CutPrefix(key, prefix)
			element := "<Contents><Key>" + key + "</Key></Contents>"
			if folder, _, isBelow := strings.Cut(rest, "/"); isBelow && r.FormValue("delimiter") == "/" {
				element = "<CommonPrefixes><Prefix>" + prefix + folder + "/</Prefix></CommonPrefixes>"
			}
			if matches && !slices.Contains(listed, element) {
				listed = append(listed, element)
			}
		}
		fmt.Fprint(w, "<ListBucketResult>", strings.Join(listed, ""), "</ListBucketResult>")
	}))
	defer server.Close()
	bucket, err := Open(t.Context(), "s3://lake--use1-az4--x-s3/pre", awsclient.Config{Endpoint: config.URL(server.URL)})
	require.NoError(t, err)

	assert.Equal(t, []string{"a/1", "b-1", "b/0", "b/1/x", "b/2", "c"}, objstoretest.Keys(t, bucket.Store(), "", ""))
	assert.Equal(t, []string{"b/1/x", "b/2", "c"}, objstoretest.Keys(t, bucket.Store(), "", "b/1"))
}
