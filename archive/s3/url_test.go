package s3

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var badURLs = map[string]error{
	"s3://key:hush@logs/a":                           errCredentials,
	"s3://key/hush@logs/a":                           errCredentials,
	"s3://logs/a?secret=hush":                        errCredentials,
	"s3://logs/a?hush":                               errCredentials,
	"s3://logs?endpoint=http://key:hush@127.0.0.1":   errCredentials,
	"s3://logs?endpoint=http://key:hush%40127.0.0.1": errEndpoint,
	"s3://logs?endpoint=http://127.0.0.1?key=hush":   errEndpoint,
	"s3://logs?endpoint=127.0.0.1:9000":              errEndpoint,
	"s3://logs?region=a&region=hush":                 errForm,
	"s3://logs?region=a;key=hush":                    errForm,
	"s3://logs?region=":                              errForm,
	"s3://logs#hush":                                 errForm,
	"s3://key:hush":                                  errForm,
	"s3:///a":                                        errForm,
	"gs://logs/a":                                    errForm,
}

func TestBadURLIsRefusedWithoutBeingQuoted(t *testing.T) {
	t.Setenv("AWS_ENDPOINT_URL", "http://key:hush@127.0.0.1")
	for url, want := range badURLs {
		_, err := Open(t.Context(), url)
		assert.Equal(t, want, err, url)
	}
	_, err := Open(t.Context(), "s3://logs")
	require.ErrorIs(t, err, errEndpoint)
	assert.NotContains(t, err.Error(), "hush")
}

func FuzzParse(f *testing.F) {
	f.Add("s3://logs/a/b/?region=eu-west-2&endpoint=http://127.0.0.1:9000")
	for url := range badURLs {
		f.Add(url)
	}
	f.Fuzz(func(t *testing.T, url string) {
		loc, err := parse(url)
		if err != nil {
			require.Contains(t, []error{errForm, errCredentials, errEndpoint}, err)
			return
		}
		require.NotEmpty(t, loc.bucket)
		require.NotContains(t, url+loc.endpoint, "@")
		require.True(t, loc.prefix == "" || strings.HasSuffix(loc.prefix, "/"))
	})
}
