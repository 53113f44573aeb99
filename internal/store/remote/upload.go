package remote

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/timeloom/timeloom/internal/progress"
)

const (
	smallestPart    = 16 << 20
	mostParts       = 10_000 // S3's limit
	partsAtOnce     = 4
	checksumMetaKey = "timeloom-checksum"
)

// Upload is a file on its way to a bucket.
type Upload struct {
	Path string
	Data io.ReaderAt
	Size int64
	// Checksum is stored with the object, so that a later push can tell that it need not send the file again.
	Checksum string
	// Resume keeps the parts that an earlier upload of the same file left.
	Resume bool
	// Advance is called, from several goroutines, with the number of bytes that are done.
	Advance func(n int64)
}

func (u Upload) metadata() map[string]string { return map[string]string{checksumMetaKey: u.Checksum} }

// CreateBytes writes a small object. If the key is taken, the error wraps fs.ErrExist.
func (b *Bucket) CreateBytes(ctx context.Context, path string, data []byte) error {
	return b.put(ctx, path, io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), nil)
}

// Create uploads a file, in parts if it is large, and never replaces an object. If the key holds another file, the
// error wraps fs.ErrExist.
func (b *Bucket) Create(ctx context.Context, u Upload) error {
	var err error
	if u.Size > smallestPart {
		err = b.putInParts(ctx, u)
	} else if err = b.put(ctx, u.Path, io.NewSectionReader(u.Data, 0, u.Size), u.metadata()); err == nil {
		u.Advance(u.Size)
	}
	// Our own first attempt may have arrived although its answer did not, or another push of the same file has won.
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		if same, _ := b.Holds(ctx, u.Path, u.Size, u.Checksum); same {
			return nil
		}
	}
	return err
}

// Holds reports whether an object was uploaded with this size and checksum.
func (b *Bucket) Holds(ctx context.Context, path string, size int64, checksum string) (bool, error) {
	info, err := b.head(ctx, path)
	return err == nil && aws.ToInt64(info.ContentLength) == size && info.Metadata[checksumMetaKey] == checksum, err
}

func (b *Bucket) head(ctx context.Context, path string) (*s3.HeadObjectOutput, error) {
	return call(ctx, b, reading, path, method(b.client.HeadObject, &s3.HeadObjectInput{Bucket: &b.name, Key: new(b.key(path))}))
}

// ifAbsent writes an object on the condition that its key is free. Where the server refuses conditions, it looks first.
func (b *Bucket) ifAbsent(ctx context.Context, path string, write func(ifNoneMatch *string) error) error {
	if !b.noConditions.Load() {
		if err := write(new("*")); !errors.Is(err, errNotImplemented) {
			return err
		}
		if !b.noConditions.Swap(true) {
			progress.Note(ctx, "this S3 server refuses If-None-Match, so it cannot keep two pushes of one version apart; push from one place at a time")
		}
	}
	switch _, err := b.head(ctx, path); {
	case err == nil:
		return named(b, path, fs.ErrExist)
	case errors.Is(err, fs.ErrNotExist):
		return write(nil)
	default:
		return err
	}
}

func (b *Bucket) put(ctx context.Context, path string, data *io.SectionReader, metadata map[string]string) error {
	sum, err := md5Of(data)
	if err != nil {
		return err
	}
	return b.ifAbsent(ctx, path, func(ifNoneMatch *string) error {
		_, err := call(ctx, b, writing, path, func(ctx context.Context, option func(*s3.Options)) (*s3.PutObjectOutput, error) {
			return b.client.PutObject(ctx, &s3.PutObjectInput{
				Bucket: &b.name, Key: new(b.key(path)), IfNoneMatch: ifNoneMatch, Metadata: metadata,
				Body: fromStart(data), ContentMD5: new(base64.StdEncoding.EncodeToString(sum)),
			}, option)
		})
		return err
	})
}

// A multipart is an upload in parts that has been started.
type multipart struct {
	*Bucket
	path    string
	id      *string
	present map[int32]string // the ETags of the parts that an earlier push left
}

func (b *Bucket) putInParts(ctx context.Context, u Upload) error {
	m, err := b.startUpload(ctx, u)
	if err != nil {
		return err
	}
	partSize := max(smallestPart, (u.Size+mostParts-1)/mostParts)
	parts := make([]types.CompletedPart, (u.Size+partSize-1)/partSize)
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(partsAtOnce)
	for i := range parts {
		group.Go(func() (err error) {
			offset := int64(i) * partSize
			data := io.NewSectionReader(u.Data, offset, min(partSize, u.Size-offset))
			if parts[i], err = m.putPart(groupCtx, int32(i+1), data); err == nil {
				u.Advance(data.Size())
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err // the parts stay for the next push
	}
	err = b.ifAbsent(ctx, u.Path, func(ifNoneMatch *string) error {
		_, err := call(ctx, b, writing, u.Path, method(b.client.CompleteMultipartUpload, &s3.CompleteMultipartUploadInput{
			Bucket: &b.name, Key: new(b.key(u.Path)), UploadId: m.id, IfNoneMatch: ifNoneMatch,
			MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
		}))
		return err
	})
	if errors.Is(err, fs.ErrExist) {
		_ = m.abort(ctx)
	}
	return err
}

// startUpload resumes the unfinished upload of the file that has the most parts, or else begins one.
func (b *Bucket) startUpload(ctx context.Context, u Upload) (multipart, error) {
	var best multipart
	if u.Resume {
		// Listing uploads needs a permission of its own. Without it, the file is sent again.
		uploads, _ := b.unfinishedUploads(ctx, b.key(u.Path))
		for _, m := range uploads {
			if m.path == u.Path && m.listParts(ctx) == nil && len(m.present) >= len(best.present) {
				best = m
			}
		}
	}
	if best.id != nil {
		return best, nil
	}
	in := &s3.CreateMultipartUploadInput{Bucket: &b.name, Key: new(b.key(u.Path)), Metadata: u.metadata()}
	out, err := call(ctx, b, writing, u.Path, method(b.client.CreateMultipartUpload, in))
	if err != nil {
		return best, err
	}
	return multipart{Bucket: b, path: u.Path, id: out.UploadId}, nil
}

func (m *multipart) putPart(ctx context.Context, number int32, data *io.SectionReader) (types.CompletedPart, error) {
	part := types.CompletedPart{PartNumber: &number, ETag: new(m.present[number])}
	if err := ctx.Err(); err != nil {
		return part, err
	}
	sum, err := md5Of(data)
	if err != nil || strings.Trim(*part.ETag, `"`) == hex.EncodeToString(sum) {
		return part, err
	}
	out, err := call(ctx, m.Bucket, writing, m.path, func(ctx context.Context, option func(*s3.Options)) (*s3.UploadPartOutput, error) {
		return m.client.UploadPart(ctx, &s3.UploadPartInput{
			Bucket: &m.name, Key: new(m.key(m.path)), UploadId: m.id, PartNumber: &number,
			Body: fromStart(data), ContentMD5: new(base64.StdEncoding.EncodeToString(sum)),
		}, option)
	})
	if err == nil {
		part.ETag = out.ETag
	}
	return part, err
}

func (m *multipart) listParts(ctx context.Context) error {
	m.present = map[int32]string{}
	in := &s3.ListPartsInput{Bucket: &m.name, Key: new(m.key(m.path)), UploadId: m.id}
	for {
		page, err := call(ctx, m.Bucket, writing, m.path, method(m.client.ListParts, in))
		if err != nil {
			return err
		}
		before := len(m.present)
		for _, part := range page.Parts {
			m.present[aws.ToInt32(part.PartNumber)] = aws.ToString(part.ETag)
		}
		if !aws.ToBool(page.IsTruncated) || len(m.present) == before {
			return nil
		}
		in.PartNumberMarker = page.NextPartNumberMarker
	}
}

func (m *multipart) abort(ctx context.Context) error {
	in := &s3.AbortMultipartUploadInput{Bucket: &m.name, Key: new(m.key(m.path)), UploadId: m.id}
	if _, err := call(ctx, m.Bucket, writing, m.path, method(m.client.AbortMultipartUpload, in)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// unfinishedUploads returns the first thousand, which is far more than a push has open.
func (b *Bucket) unfinishedUploads(ctx context.Context, keyPrefix string) ([]multipart, error) {
	page, err := call(ctx, b, writing, "", method(b.client.ListMultipartUploads, &s3.ListMultipartUploadsInput{Bucket: &b.name, Prefix: &keyPrefix}))
	if err != nil {
		return nil, err
	}
	var uploads []multipart
	for _, upload := range page.Uploads {
		if path, inside := strings.CutPrefix(aws.ToString(upload.Key), b.dirKey()); inside {
			uploads = append(uploads, multipart{Bucket: b, path: path, id: upload.UploadId})
		}
	}
	return uploads, nil
}

// AbortUploads frees the parts of the unfinished uploads in the directory.
func (b *Bucket) AbortUploads(ctx context.Context) error {
	uploads, err := b.unfinishedUploads(ctx, b.dirKey())
	for _, m := range uploads {
		err = errors.Join(err, m.abort(ctx))
	}
	return err
}

func md5Of(data *io.SectionReader) ([]byte, error) {
	sum := md5.New()
	_, err := io.Copy(sum, fromStart(data))
	return sum.Sum(nil), err
}

// fromStart gives each attempt a reader of its own, since the transport may still be reading the last one.
func fromStart(data *io.SectionReader) io.Reader { return io.NewSectionReader(data, 0, data.Size()) }
