package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

var bucketName = regexp.MustCompile(`^\w[\w.-]*$`)

// Bucket is a prefix of an S3 bucket.
type Bucket struct {
	*connection
	prefix string // without a slash at either end
}

// A connection is what the directories of one bucket share.
type connection struct {
	client  *s3.Client
	name    string
	keyring *keyring
	retry   Policy

	region       atomic.Pointer[string] // the configured one, until the server names another
	noConditions atomic.Bool            // the server has refused If-None-Match
}

// OpenBucket returns the directory at s3://bucket/prefix, set up by the usual AWS variables and files.
func OpenBucket(location string) (*Bucket, error) {
	_, rest, _ := strings.Cut(location, "://")
	name, prefix, _ := strings.Cut(rest, "/")
	if !bucketName.MatchString(name) {
		return nil, errors.New("an S3 location is s3://bucket/prefix; keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, the host in AWS_ENDPOINT_URL")
	}
	client, err := newS3Client(context.Background())
	if err != nil {
		return nil, err
	}
	options := client.Options()
	c := &connection{client: client, name: name, keyring: newKeyring(options.Credentials)}
	c.region.Store(&options.Region)
	c.retry, err = policyFromEnvironment()
	return &Bucket{connection: c, prefix: strings.Trim(prefix, "/")}, err
}

// Join returns the directory at a relative path.
func (b *Bucket) Join(relative string) *Bucket {
	return &Bucket{connection: b.connection, prefix: b.key(relative)}
}

// Sibling implements Source.
func (b *Bucket) Sibling(relative string) Source { return b.Join(relative) }

// Location implements Source.
func (b *Bucket) Location() string { return "s3://" + path.Join(b.name, b.prefix) }

func (b *Bucket) policy() Policy { return b.retry }

func (b *Bucket) key(relative string) string { return path.Join("/", b.prefix, relative)[1:] }

// dirKey is the prefix of all keys in the directory.
func (b *Bucket) dirKey() string { return strings.TrimPrefix(b.prefix+"/", "/") }

// A request is one call of the SDK, which must pass on the option that it is given.
type request[T any] func(context.Context, func(*s3.Options)) (T, error)

// attempt makes a request once, or twice if the server says that the bucket lies in another region.
func attempt[T any](ctx context.Context, c *connection, send request[T]) (out T, err error) {
	keys, err := c.keyring.keys(ctx)
	if err != nil {
		return out, err
	}
	for range 2 {
		region := *c.region.Load()
		out, err = send(ctx, func(o *s3.Options) {
			o.Region, o.Credentials = region, nil
			if keys.HasKeys() {
				o.Credentials = credentials.StaticCredentialsProvider{Value: keys}
			}
		})
		named := regionNamedIn(err)
		if named == "" || named == region {
			break
		}
		c.region.Store(&named)
	}
	return out, s3Error(err, keys)
}

func regionNamedIn(err error) string {
	answer, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || answer.Response.Response == nil || answer.HTTPStatusCode() > http.StatusBadRequest {
		return ""
	}
	return answer.Response.Header.Get("X-Amz-Bucket-Region")
}

// call makes a request about path, with retries.
func call[T any](ctx context.Context, b *Bucket, op operation, path string, send request[T]) (out T, err error) {
	err = b.retry.retry(ctx, op, b, func(ctx context.Context) (err error) {
		out, err = attempt(ctx, b.connection, send)
		return err
	})
	return out, named(b, path, err)
}

// method binds a method of the client to its input.
func method[In, Out any](f func(context.Context, In, ...func(*s3.Options)) (Out, error), in In) request[Out] {
	return func(ctx context.Context, option func(*s3.Options)) (Out, error) { return f(ctx, in, option) }
}

func (b *Bucket) get(ctx context.Context, path, byteRange string) (*reply, error) {
	in := &s3.GetObjectInput{Bucket: &b.name, Key: new(b.key(path))}
	if byteRange != "" {
		in.Range = &byteRange
	}
	out, err := attempt(ctx, b.connection, method(b.client.GetObject, in))
	if err != nil {
		return nil, err
	}
	return &reply{body: out.Body, length: *cmp.Or(out.ContentLength, new(int64(-1))), contentRange: aws.ToString(out.ContentRange)}, nil
}

// List returns the sorted paths of the objects in the directory and below it.
func (b *Bucket) List(ctx context.Context) ([]string, error) {
	paths, _, err := b.list(ctx, nil)
	return paths, err
}

// Subdirectories returns the sorted names of the directories directly inside.
func (b *Bucket) Subdirectories(ctx context.Context) ([]string, error) {
	_, names, err := b.list(ctx, new("/"))
	return names, err
}

func (b *Bucket) list(ctx context.Context, delimiter *string) (objects, directories []string, err error) {
	in := &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: new(b.dirKey()), Delimiter: delimiter}
	add := func(paths []string, key *string) []string {
		if path := strings.TrimPrefix(aws.ToString(key), b.dirKey()); path != "" {
			return append(paths, strings.TrimSuffix(path, aws.ToString(delimiter)))
		}
		return paths
	}
	for {
		page, err := call(ctx, b, writing, "", method(b.client.ListObjectsV2, in)) // a page can take a server long to gather
		if err != nil {
			return nil, nil, err
		}
		for _, object := range page.Contents {
			objects = add(objects, object.Key)
		}
		for _, directory := range page.CommonPrefixes {
			directories = add(directories, directory.Prefix)
		}
		if !aws.ToBool(page.IsTruncated) {
			break
		}
		if next := aws.ToString(page.NextContinuationToken); next == "" || next == aws.ToString(in.ContinuationToken) {
			return nil, nil, named(b, "", errors.New("the server sent part of a listing, and no way to continue it"))
		}
		in.ContinuationToken = page.NextContinuationToken
	}
	slices.Sort(objects)
	slices.Sort(directories)
	return slices.Compact(objects), slices.Compact(directories), nil
}

// Remove deletes an object. An absent one is no error.
func (b *Bucket) Remove(ctx context.Context, path string) error {
	_, err := call(ctx, b, writing, path, method(b.client.DeleteObject, &s3.DeleteObjectInput{Bucket: &b.name, Key: new(b.key(path))}))
	return err
}

var errNotImplemented = errors.New("the server answered 501 Not Implemented")

// s3Error sorts an error of the SDK into our kinds. Of the server's text it keeps the code alone.
func s3Error(err error, keys aws.Credentials) error {
	if transient, ok := errors.AsType[*transientError](err); ok {
		return transient
	}
	answer, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || answer.Response.Response == nil || answer.HTTPStatusCode() == 0 {
		return err
	}
	status := answer.HTTPStatusCode()
	code := statusText(status)
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		code = fmt.Sprintf("%.60s", refusal.ErrorCode())
	}
	switch code {
	// Some of these come with status 400 or 409, and a multipart upload can fail after status 200.
	case "RequestTimeout", "InternalError", "SlowDown", "ServiceUnavailable", "ConditionalRequestConflict",
		"OperationAborted", "BadDigest", "IncompleteBody":
		return &transientError{cause: errors.New("the server answered " + code), throttled: code == "SlowDown"}
	case "ExpiredToken":
		if keys.CanExpire { // and so can be renewed
			return &transientError{cause: errors.New("the AWS credentials have expired")}
		}
		return fmt.Errorf("%w: the AWS session token has expired; sign in again with the aws command", fs.ErrPermission)
	case "NoSuchBucket":
		return errors.New("there is no such bucket; check its name and AWS_ENDPOINT_URL")
	case "PermanentRedirect", "AuthorizationHeaderMalformed":
		return fmt.Errorf("the server answered %s; set AWS_REGION to the bucket's region", code)
	}
	switch {
	case status == http.StatusPreconditionFailed:
		return fs.ErrExist
	case status == http.StatusNotImplemented || code == "NotImplemented":
		return errNotImplemented
	case status < http.StatusMultipleChoices:
		return fmt.Errorf("the answer (%s) is not what S3 sends; check AWS_ENDPOINT_URL", code)
	case status == http.StatusBadRequest:
		return errors.New("the request was refused: " + code)
	case !keys.HasKeys():
		return statusError(status, "no AWS credentials were found, so the request was not signed; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	default:
		return statusError(status, code+": check the AWS credentials, and that they may read and list the bucket")
	}
}
