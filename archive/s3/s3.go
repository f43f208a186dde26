// Package s3 keeps a log's archives in a bucket of Amazon S3, or of a server that speaks its protocol and honours
// conditional writes.
//
//	archive.Options{To: "s3://bucket/prefix", Open: s3.Open}
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"example.com/reclog/archive"
)

// requestTimeout keeps a server that has gone silent from holding up offload for good. It lets a part through at
// 28 KiB a second.
const requestTimeout = 5 * time.Minute

// Open is an [archive.Opener] for s3://BUCKET/PREFIX. It makes no request, so a log opens while its bucket is out
// of reach.
//
// Credentials, the region and the endpoint come from the usual AWS variables and files. The URL's parameters
// "region" and "endpoint" override the last two. A URL with user info or any other parameter is refused.
func Open(ctx context.Context, url string) (archive.Destination, error) {
	loc, err := parse(url)
	if err != nil {
		return nil, err
	}
	cfg, err := config.LoadDefaultConfig(ctx,
		config.WithRegion(loc.region),
		config.WithDefaultRegion("us-east-1"),
		config.WithDefaultsMode(aws.DefaultsModeStandard), // "auto" would make a request
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(requestTimeout)),
		config.WithLogger(logging.Nop{}),
		// Not every server knows the newer checksums. Uploads carry Content-MD5 instead.
		config.WithRequestChecksumCalculation(aws.RequestChecksumCalculationWhenRequired),
		config.WithResponseChecksumValidation(aws.ResponseChecksumValidationWhenRequired),
	)
	if err != nil {
		return nil, fmt.Errorf("s3: reading the AWS settings: %w", err)
	}
	client := s3.NewFromConfig(cfg, func(o *s3.Options) {
		if loc.endpoint != "" {
			o.BaseEndpoint = &loc.endpoint
		}
		// A server of one's own seldom has a host name for each bucket.
		o.UsePathStyle = o.BaseEndpoint != nil
	})
	if endpoint := client.Options().BaseEndpoint; endpoint != nil && !isEndpoint(*endpoint) {
		return nil, fmt.Errorf("%w; check AWS_ENDPOINT_URL and the profile", errEndpoint)
	}
	return &bucket{client: client, name: loc.bucket, prefix: loc.prefix}, nil
}

type bucket struct {
	client *s3.Client
	name   string
	prefix string
}

func (b *bucket) key(name string) *string { return new(b.prefix + name) }

// describe adds the operation and the object to an error, if there is one.
func (b *bucket) describe(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s s3://%s/%s: %w", op, b.name, *b.key(name), err)
}

func hasStatus(err error, status int) bool {
	reply, ok := errors.AsType[*awshttp.ResponseError](err)
	return ok && reply.HTTPStatusCode() == status
}

func (b *bucket) Delete(ctx context.Context, name string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: b.key(name)})
	if hasStatus(err, http.StatusNotFound) {
		return nil
	}
	return b.describe("delete", name, err)
}

func (b *bucket) List(ctx context.Context, prefix string) (objects []archive.Info, _ error) {
	// The delimiter leaves out what other logs keep under longer prefixes.
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: b.key(prefix), Delimiter: new("/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, b.describe("list", prefix, err)
		}
		for _, o := range page.Contents {
			// Consoles mark a folder with an object that is named by the prefix alone.
			if name := strings.TrimPrefix(aws.ToString(o.Key), b.prefix); name != "" {
				objects = append(objects, archive.Info{Name: name, Size: aws.ToInt64(o.Size)})
			}
		}
	}
	// Directory buckets list in no order.
	slices.SortFunc(objects, func(a, b archive.Info) int { return cmp.Compare(a.Name, b.Name) })
	return objects, nil
}
