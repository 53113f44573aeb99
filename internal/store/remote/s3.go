package remote

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

// Bucket is a prefix of an S3 bucket.
type Bucket struct {
	client *minio.Core
	name   string
	prefix string // without a slash at either end
	retry  Policy
}

// OpenBucket returns the directory at s3://bucket/prefix, set up by the usual AWS variables and files.
func OpenBucket(location string) (*Bucket, error) {
	_, rest, _ := strings.Cut(location, "://")
	name, prefix, _ := strings.Cut(rest, "/")
	if s3utils.CheckValidBucketName(name) != nil || strings.ContainsAny(name, ":@") {
		return nil, errors.New("an S3 location is s3://bucket/prefix; keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, the host in AWS_ENDPOINT_URL")
	}
	settings, err := loadAWSSettings(os.Getenv)
	if err != nil {
		return nil, err
	}
	// The client's own retries are off: they neither follow Retry-After nor resume a body.
	options := &minio.Options{Secure: settings.endpoint.Scheme == "https", Region: settings.region, MaxRetries: 1}
	if options.Transport, err = settings.transport(); err != nil {
		return nil, err
	}
	if options.Creds, err = settings.credentials(); err != nil {
		return nil, err
	}
	b := &Bucket{name: name, prefix: strings.Trim(prefix, "/")}
	if b.client, err = minio.NewCore(settings.endpoint.Host, options); err != nil {
		return nil, fmt.Errorf("the S3 endpoint: %w", err)
	}
	b.retry, err = policyFromEnvironment()
	return b, err
}

// Join returns the directory at a relative path.
func (b *Bucket) Join(relative string) *Bucket {
	joined := *b
	joined.prefix = b.key(relative)
	return &joined
}

// Sibling implements Source.
func (b *Bucket) Sibling(relative string) (Source, error) { return b.Join(relative), nil }

// Location implements Source.
func (b *Bucket) Location() string { return "s3://" + path.Join(b.name, b.prefix) }

func (b *Bucket) policy() Policy { return b.retry }

func (b *Bucket) key(relative string) string { return path.Join("/", b.prefix, relative)[1:] }

// dirKey is the prefix of all keys in the directory.
func (b *Bucket) dirKey() string { return strings.TrimPrefix(b.prefix+"/", "/") }

func (b *Bucket) get(ctx context.Context, path, byteRange string) (*reply, error) {
	var options minio.GetObjectOptions
	if byteRange != "" {
		options.Set("Range", byteRange)
	}
	body, info, header, err := b.client.GetObject(ctx, b.name, b.key(path), options)
	if err != nil {
		return nil, s3Error(err)
	}
	return &reply{body: body, length: info.Size, contentRange: header.Get("Content-Range")}, nil
}

// do runs a request about path with retries.
func (b *Bucket) do(ctx context.Context, op operation, path string, request func(context.Context) error) error {
	return named(b, path, b.retry.retry(ctx, op, func(ctx context.Context) error { return s3Error(request(ctx)) }))
}

// List returns the sorted paths of the objects in the directory and below it.
func (b *Bucket) List(ctx context.Context) ([]string, error) { return b.list(ctx, true) }

// Subdirectories returns the sorted names of the directories directly inside.
func (b *Bucket) Subdirectories(ctx context.Context) ([]string, error) {
	paths, err := b.list(ctx, false)
	var names []string
	for _, path := range paths {
		if name, ok := strings.CutSuffix(path, "/"); ok {
			names = append(names, name)
		}
	}
	return names, err
}

func (b *Bucket) list(ctx context.Context, recursive bool) ([]string, error) {
	var paths []string
	options := minio.ListObjectsOptions{Prefix: b.dirKey(), Recursive: recursive}
	err := b.do(ctx, writing, "", func(ctx context.Context) error { // a page can take a server long to gather
		before := options.StartAfter
		for object := range b.client.ListObjectsIter(ctx, b.name, options) {
			if cut, ok := errors.AsType[*transientError](object.Err); ok {
				cut.advanced = options.StartAfter != before
			}
			if object.Err != nil {
				return object.Err
			}
			// Pages arrive whole and in order, so a retry goes on after the highest key.
			options.StartAfter = max(options.StartAfter, object.Key)
			if path := strings.TrimPrefix(object.Key, options.Prefix); path != "" {
				paths = append(paths, path)
			}
		}
		return ctx.Err() // the iterator ends silently when it is cancelled
	})
	slices.Sort(paths)
	return slices.Compact(paths), err
}

// Remove deletes an object. An absent one is no error.
func (b *Bucket) Remove(ctx context.Context, path string) error {
	return b.do(ctx, writing, path, func(ctx context.Context) error {
		return b.client.RemoveObject(ctx, b.name, b.key(path), minio.RemoveObjectOptions{})
	})
}

// s3Error sorts an error of the client into our kinds. Of the server's text it keeps the code alone.
func s3Error(err error) error {
	if _, cut := errors.AsType[*xml.SyntaxError](err); cut || errors.Is(err, io.EOF) {
		return &transientError{cause: errCut}
	}
	response, ok := errors.AsType[minio.ErrorResponse](err)
	if !ok {
		return err
	}
	code := fmt.Sprintf("%.60s", response.Code)
	switch code {
	// Some of these come with status 400 or 409, and a multipart upload can fail after status 200.
	case "RequestTimeout", "InternalError", "SlowDown", "ServiceUnavailable", "ConditionalRequestConflict",
		"OperationAborted", "BadDigest", "IncompleteBody":
		return &transientError{cause: errors.New("the server answered " + code), throttled: code == "SlowDown"}
	case "PreconditionFailed":
		return fs.ErrExist
	case "NoSuchBucket":
		return errors.New("there is no such bucket; check its name and AWS_ENDPOINT_URL")
	case "PermanentRedirect", "AuthorizationHeaderMalformed":
		return fmt.Errorf("the server answered %s; set AWS_REGION to the bucket's region", code)
	}
	if response.StatusCode == http.StatusBadRequest || response.StatusCode < http.StatusMultipleChoices {
		return errors.New("the request was refused: " + code)
	}
	return statusError(response.StatusCode, code+": check the AWS credentials, and that they may read and list the bucket")
}
