package icetable

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"hotpath/internal/events/sink/iceberg/catalog"
	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/objstore/folder"
	"hotpath/internal/platform/objstore/s3"
)

// Canonical spells a location as s3://bucket/key or as an absolute path. Engines spell each in several ways.
func Canonical(location string) string {
	scheme, rest, _ := strings.Cut(location, ":")
	switch strings.ToLower(scheme) {
	case "s3", "s3a", "s3n":
		return "s3:" + rest
	case "file":
		return path.Clean(rest)
	}
	return location
}

func isInFolder(location string) bool { return strings.HasPrefix(Canonical(location), "/") }

// checkMounted keeps events out of a folder of this host that only has the same name as the table's.
func checkMounted(location, metadataLocation string) error {
	if !isInFolder(location) {
		return nil
	}
	dir := Canonical(location)
	if isInFolder(metadataLocation) {
		dir = path.Dir(Canonical(metadataLocation))
	}
	_, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the catalog keeps it in %s, which this host does not have; mount it at that path", dir)
	}
	return err
}

// A Place is a folder, or a prefix of a bucket.
type Place struct {
	// Bucket is nil for a folder.
	Bucket *s3.Bucket
	Folder string
}

// Store retries what may pass, as a command wants.
func (p Place) Store() objstore.Store {
	if p.Bucket != nil {
		return p.Bucket.Store()
	}
	return folder.NewStore(p.Folder)
}

// storage finds the place of each file, and the credentials for it.
type storage struct {
	catalog *catalog.Client
	aws     awsclient.Config

	// renewing is held while the catalog is asked for new credentials.
	renewing sync.Mutex

	mu sync.Mutex
	// access is from the catalog's last answer, which came at accessTime.
	access     map[string]string
	accessTime time.Time
	buckets    map[bucketKey]*s3.Bucket
}

type bucketKey struct {
	url, endpoint, region string
	isVended              bool
}

func newStorage(client *catalog.Client, aws awsclient.Config) *storage {
	return &storage{catalog: client, aws: aws, buckets: map[bucketKey]*s3.Bucket{}}
}

// adopt takes the credentials with the longest prefix of the table's location.
func (s *storage) adopt(t *catalog.Table) {
	var best catalog.StorageCredentials
	for _, c := range t.StorageCredentials {
		if strings.HasPrefix(Canonical(t.Metadata.Location)+"/", Canonical(c.Prefix)) && len(c.Prefix) >= len(best.Prefix) {
			best = c
		}
	}
	maps.Copy(t.Config, best.Config)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.access, s.accessTime = t.Config, time.Now()
}

// vendedLife is how long credentials are used if the catalog does not say. AWS gives none for under 15 minutes.
const vendedLife = 5 * time.Minute

func (s *storage) vended() aws.Credentials {
	s.mu.Lock()
	defer s.mu.Unlock()
	expires := s.accessTime.Add(vendedLife)
	if millis, err := strconv.ParseInt(s.access["s3.session-token-expires-at-ms"], 10, 64); err == nil {
		expires = s.accessTime.Add(min(time.UnixMilli(millis).Sub(s.accessTime)/2, vendedLife))
	}
	return aws.Credentials{
		AccessKeyID: s.access["s3.access-key-id"], SecretAccessKey: s.access["s3.secret-access-key"], SessionToken: s.access["s3.session-token"],
		CanExpire: true, Expires: expires,
	}
}

// Retrieve implements aws.CredentialsProvider. A command may outlast what the catalog gave it.
func (s *storage) Retrieve(ctx context.Context) (aws.Credentials, error) {
	s.renewing.Lock()
	defer s.renewing.Unlock()
	if credentials := s.vended(); !credentials.Expired() {
		return credentials, nil
	}
	loaded, err := s.catalog.Load(ctx, false)
	if err != nil {
		return aws.Credentials{}, err
	}
	s.adopt(loaded)
	return s.vended(), nil
}

// endpoint is "" for AWS itself. The settings win over the catalog, which may know the store by another name.
func (s *storage) endpoint() config.URL {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.aws.Endpoint, config.URL(s.access["s3.endpoint"]))
}

func (s *storage) place(ctx context.Context, dir string) (Place, error) {
	dir = Canonical(dir)
	if isInFolder(dir) {
		return Place{Folder: dir}, nil
	}
	if !strings.HasPrefix(dir, "s3://") {
		return Place{}, fmt.Errorf("%.200q is neither in a folder nor on S3", dir)
	}
	settings := s.aws
	settings.Endpoint = s.endpoint()
	s.mu.Lock()
	defer s.mu.Unlock()
	settings.Region = cmp.Or(settings.Region, s.access["s3.region"], s.access["client.region"])
	key := bucketKey{dir, string(settings.Endpoint), settings.Region, s.catalog.Vended && s.access["s3.access-key-id"] != ""}
	if s.buckets[key] == nil {
		bucket, err := s3.Open(ctx, config.URL(dir), settings)
		if err != nil {
			return Place{}, err
		}
		if key.isVended {
			bucket.SignWith(s)
		}
		s.buckets[key] = bucket
	}
	return Place{Bucket: s.buckets[key]}, nil
}

// locate returns a file's bucket or file system, and its key there.
func (s *storage) locate(ctx context.Context, location string) (root Place, key string, err error) {
	location = Canonical(location)
	dir := location
	if isInFolder(location) {
		dir, key = "/", location[1:]
	} else if strings.HasPrefix(location, "s3://") {
		dir, key = s3.Split(config.URL(location))
		dir = "s3://" + dir
	}
	root, err = s.place(ctx, dir)
	return root, key, err
}

// A file that is moved whole gets moveTimeout, and the time for its bytes at slowestMove a second.
const moveTimeout, slowestMove = 8 * time.Second, 256 << 10

// maxManifestSize is eight times what engines aim for.
const maxManifestSize = 64 << 20

// move makes one attempt, and leaves a disk that hangs behind.
func (s *storage) move(ctx context.Context, location string, size int64, attempt func(ctx context.Context, root Place, key string) error) error {
	root, key, err := s.locate(ctx, location)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, moveTimeout+time.Duration(size/slowestMove)*time.Second)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- attempt(ctx, root, key) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// get is for a manifest or a list of them, of about that size.
func (s *storage) get(ctx context.Context, location string, size int64) ([]byte, error) {
	var object *objstore.Object
	err := s.move(ctx, location, size, func(ctx context.Context, root Place, key string) (err error) {
		object, err = root.Store().Get(ctx, key, objstore.GetOptions{MaxSize: maxManifestSize})
		return err
	})
	if err != nil {
		return nil, err
	}
	return object.Body, nil
}

// put may leave a part of the file after an error. No snapshot names it by then.
func (s *storage) put(ctx context.Context, location string, data []byte) error {
	err := s.move(ctx, location, int64(len(data)), func(ctx context.Context, root Place, key string) error {
		if root.Bucket != nil {
			return root.Bucket.Put(ctx, key, data)
		}
		return root.Store().Upload(ctx, key, func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		})
	})
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", location, err)
	}
	return nil
}

func (s *storage) delete(ctx context.Context, locations []string) error {
	keys := map[Place][]string{}
	for _, location := range locations {
		root, key, err := s.locate(ctx, location)
		if err != nil {
			return err
		}
		keys[root] = append(keys[root], key)
	}
	for root, keys := range keys {
		if err := root.Store().Delete(ctx, keys...); err != nil {
			return fmt.Errorf("cannot delete files of the table: %w", err)
		}
	}
	return nil
}

func (s *storage) check(ctx context.Context, dir string) error {
	place, err := s.place(ctx, dir)
	if err != nil {
		return err
	}
	if place.Bucket != nil {
		ctx, cancel := context.WithTimeout(ctx, moveTimeout)
		defer cancel()
		return place.Bucket.Check(ctx)
	}
	probe := dir + "/." + rand.Text() + ".probe"
	return cmp.Or(s.put(ctx, probe, []byte("probe")), s.delete(ctx, []string{probe}))
}

func (s *storage) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, bucket := range s.buckets {
		bucket.CloseIdleConnections()
	}
}
