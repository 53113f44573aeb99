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

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"
)

const (
	smallestPart    = 16 << 20
	mostParts       = 10_000 // S3's limit
	partsAtOnce     = 4
	checksumMetaKey = "Timeloom-Checksum"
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

// CreateBytes writes a small object. If the key is taken, the error wraps fs.ErrExist.
func (b *Bucket) CreateBytes(ctx context.Context, path string, data []byte) error {
	return b.put(ctx, path, io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), createOptions(""))
}

// Create uploads a file, in parts if it is large, and never replaces an object. If the key holds another file, the
// error wraps fs.ErrExist.
func (b *Bucket) Create(ctx context.Context, u Upload) error {
	var err error
	if u.Size > smallestPart {
		err = b.putInParts(ctx, u)
	} else if err = b.put(ctx, u.Path, io.NewSectionReader(u.Data, 0, u.Size), createOptions(u.Checksum)); err == nil {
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
	var info minio.ObjectInfo
	err := b.do(ctx, reading, path, func(ctx context.Context) (err error) {
		info, err = b.client.StatObject(ctx, b.name, b.key(path), minio.StatObjectOptions{})
		return err
	})
	return err == nil && info.Size == size && info.UserMetadata[checksumMetaKey] == checksum, err
}

// createOptions leave the body unsigned, because its signed Content-MD5 already binds it.
func createOptions(checksum string) minio.PutObjectOptions {
	options := minio.PutObjectOptions{DisableContentSha256: true}
	if checksum != "" {
		options.UserMetadata = map[string]string{checksumMetaKey: checksum}
	}
	options.SetMatchETagExcept("*")
	return options
}

func (b *Bucket) put(ctx context.Context, path string, data *io.SectionReader, options minio.PutObjectOptions) error {
	sum, err := md5Of(data)
	if err != nil {
		return err
	}
	return b.do(ctx, writing, path, func(ctx context.Context) error {
		_, err := b.client.PutObject(ctx, b.name, b.key(path), fromStart(data), data.Size(), base64.StdEncoding.EncodeToString(sum), "", options)
		return err
	})
}

func (b *Bucket) putInParts(ctx context.Context, u Upload) error {
	id, present, err := b.startUpload(ctx, u)
	if err != nil {
		return err
	}
	partSize := max(smallestPart, (u.Size+mostParts-1)/mostParts)
	parts := make([]minio.CompletePart, (u.Size+partSize-1)/partSize)
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(partsAtOnce)
	for i := range parts {
		group.Go(func() (err error) {
			offset := int64(i) * partSize
			data := io.NewSectionReader(u.Data, offset, min(partSize, u.Size-offset))
			parts[i].PartNumber = i + 1
			if parts[i].ETag, err = b.putPart(groupCtx, u.Path, id, i+1, data, present[i+1]); err == nil {
				u.Advance(data.Size())
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err // the parts stay for the next push
	}
	err = b.do(ctx, writing, u.Path, func(ctx context.Context) error {
		_, err := b.client.CompleteMultipartUpload(ctx, b.name, b.key(u.Path), id, parts, createOptions(""))
		return err
	})
	if errors.Is(err, fs.ErrExist) {
		_ = b.abortUpload(ctx, u.Path, id)
	}
	return err
}

// startUpload returns an upload's ID and the ETags of the parts that it already has.
func (b *Bucket) startUpload(ctx context.Context, u Upload) (id string, present map[int]string, err error) {
	if u.Resume {
		// Listing uploads needs a permission of its own. Without it, the file is sent again.
		uploads, _ := b.unfinishedUploads(ctx, b.key(u.Path))
		for _, upload := range uploads {
			// SeaweedFS does not escape the keys in this listing, so a plus arrives as a space.
			if upload.Key != b.key(u.Path) && upload.Key != strings.ReplaceAll(b.key(u.Path), "+", " ") {
				continue
			}
			if parts, err := b.uploadedParts(ctx, u.Path, upload.UploadID); err == nil && len(parts) >= len(present) {
				id, present = upload.UploadID, parts
			}
		}
		if id != "" {
			return id, present, nil
		}
	}
	err = b.do(ctx, writing, u.Path, func(ctx context.Context) (err error) {
		options := minio.PutObjectOptions{UserMetadata: map[string]string{checksumMetaKey: u.Checksum}}
		id, err = b.client.NewMultipartUpload(ctx, b.name, b.key(u.Path), options)
		return err
	})
	return id, nil, err
}

func (b *Bucket) putPart(ctx context.Context, path, id string, number int, data *io.SectionReader, present string) (etag string, err error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	sum, err := md5Of(data)
	if err != nil || strings.Trim(present, `"`) == hex.EncodeToString(sum) {
		return present, err
	}
	err = b.do(ctx, writing, path, func(ctx context.Context) error {
		options := minio.PutObjectPartOptions{Md5Base64: base64.StdEncoding.EncodeToString(sum), DisableContentSha256: true}
		part, err := b.client.PutObjectPart(ctx, b.name, b.key(path), id, number, fromStart(data), data.Size(), options)
		etag = part.ETag
		return err
	})
	return etag, err
}

func (b *Bucket) uploadedParts(ctx context.Context, path, id string) (map[int]string, error) {
	etags := map[int]string{}
	for page := (minio.ListObjectPartsResult{IsTruncated: true}); page.IsTruncated; {
		marker := page.NextPartNumberMarker
		err := b.do(ctx, writing, path, func(ctx context.Context) (err error) {
			page, err = b.client.ListObjectParts(ctx, b.name, b.key(path), id, marker, 1000)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, part := range page.ObjectParts {
			etags[part.PartNumber] = part.ETag
		}
		page.IsTruncated = page.IsTruncated && page.NextPartNumberMarker > marker
	}
	return etags, nil
}

func (b *Bucket) unfinishedUploads(ctx context.Context, keyPrefix string) (uploads []minio.ObjectMultipartInfo, err error) {
	err = b.do(ctx, writing, "", func(ctx context.Context) error {
		uploads = nil
		for upload := range b.client.ListIncompleteUploads(ctx, b.name, keyPrefix, true) {
			if upload.Err != nil {
				return upload.Err
			}
			uploads = append(uploads, upload)
		}
		return nil
	})
	return uploads, err
}

// AbortUploads frees the parts of all unfinished uploads in the directory.
func (b *Bucket) AbortUploads(ctx context.Context) error {
	uploads, err := b.unfinishedUploads(ctx, b.dirKey())
	for _, upload := range uploads {
		err = errors.Join(err, b.abortUpload(ctx, strings.TrimPrefix(upload.Key, b.dirKey()), upload.UploadID))
	}
	return err
}

func (b *Bucket) abortUpload(ctx context.Context, path, id string) error {
	err := b.do(ctx, writing, path, func(ctx context.Context) error {
		return b.client.AbortMultipartUpload(ctx, b.name, b.key(path), id)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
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
