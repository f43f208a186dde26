package s3

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
)

// A location is what a URL says.
type location struct {
	bucket   string
	prefix   string // empty, or ends with a slash
	endpoint string
	region   string
}

// None of these quotes the URL: what is wrong with it may be that it holds a secret.
var (
	errForm        = errors.New("s3: bad URL; want s3://BUCKET/PREFIX, optionally with ?endpoint=URL&region=NAME")
	errCredentials = errors.New("s3: the URL is stored in the log, so it may hold no user info and no parameter but " +
		"endpoint and region; give credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or in a profile")
	errEndpoint = errors.New("s3: bad endpoint; want http://HOST[:PORT] or https://HOST[:PORT], with no user info or query")
)

var plainName = regexp.MustCompile(`^[\w.-]+$`)

func parse(text string) (location, error) {
	// A secret key may hold a slash, which would make user info parse as part of the path.
	if strings.Contains(text, "@") {
		return location{}, errCredentials
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "s3" || !plainName.MatchString(u.Host) || u.Fragment != "" {
		return location{}, errForm
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return location{}, errForm
	}
	loc := location{bucket: u.Host}
	if prefix := strings.Trim(u.Path, "/"); prefix != "" {
		loc.prefix = prefix + "/"
	}
	for name, values := range query {
		switch {
		case name != "endpoint" && name != "region":
			return location{}, errCredentials
		case len(values) != 1, name == "region" && !plainName.MatchString(values[0]):
			return location{}, errForm
		case name == "endpoint" && !isEndpoint(values[0]):
			return location{}, errEndpoint
		}
	}
	loc.endpoint, loc.region = query.Get("endpoint"), query.Get("region")
	return loc, nil
}

func isEndpoint(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && !strings.ContainsAny(text, "@?#")
}
