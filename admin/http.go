package admin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"example.com/reclog/internal/mqsc"
	"example.com/reclog/report"
)

const bodyBytesMax = 2 * mqsc.CommandBytesMax

// Handler serves commands at POST /mqsc and the status at GET /status, as JSON. It authenticates nobody, so serve
// it on loopback or behind your own authentication.
//
// It refuses what a page on another site could make a browser send. To defeat DNS rebinding, a request must name
// its host as localhost, an IP address or one of hosts.
func (a *Admin) Handler(hosts ...string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /mqsc", a.serveCommand)
	mux.HandleFunc("GET /status", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, StatusOf(a.log, a.store))
	})
	origins := http.NewCrossOriginProtection()
	hosts = append([]string{"localhost"}, hosts...)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		_, notAddress := netip.ParseAddr(host)
		if notAddress != nil && !slices.ContainsFunc(hosts, func(h string) bool { return strings.EqualFold(h, host) }) {
			refuse(w, http.StatusForbidden, errors.New("this host name was not given to admin's Handler"))
		} else if err := origins.Check(r); err != nil {
			refuse(w, http.StatusForbidden, err)
		} else {
			mux.ServeHTTP(w, r)
		}
	})
}

var httpStatuses = map[Outcome]int{OK: http.StatusOK, SyntaxError: http.StatusBadRequest, Failed: http.StatusConflict}

func (a *Admin) serveCommand(w http.ResponseWriter, r *http.Request) {
	// A form cannot send this type, and a script on another site must ask first.
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		refuse(w, http.StatusUnsupportedMediaType, errors.New("want Content-Type: application/json"))
		return
	}
	words, err := readCommand(http.MaxBytesReader(w, r.Body, bodyBytesMax))
	var reply Reply
	if wrong, ok := errors.AsType[*mqsc.SyntaxError](err); ok {
		reply = syntaxReply(wrong)
	} else if err != nil {
		refuse(w, http.StatusBadRequest, err)
		return
	} else {
		reply = a.execute(r.Context(), words)
	}
	writeJSON(w, httpStatuses[reply.Outcome], reply)
}

// readCommand reads a command's text, and adds to its words the name and parameters that are given apart. Those are
// never parsed, so they need no quoting.
func readCommand(body io.Reader) ([]mqsc.Word, error) {
	var c struct {
		Command    string            `json:"command"`
		Name       *string           `json:"name"`
		Parameters map[string]scalar `json:"parameters"`
	}
	in := json.NewDecoder(body)
	in.DisallowUnknownFields()
	if err := in.Decode(&c); err != nil {
		return nil, fmt.Errorf(`want a JSON object such as {"command": "DISPLAY LOG"}: %w`, err)
	}
	if _, err := in.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("want one JSON object, and nothing after it")
	}
	words, wrong := mqsc.Parse(strings.TrimRight(c.Command, "; \r\n"))
	if wrong != nil {
		return nil, wrong
	}
	if c.Name != nil {
		if len(words) < 2 || words[1].Values != nil {
			return nil, errors.New(`with "name", want a command with an object that has none, such as DEFINE QLOCAL`)
		}
		words[1].Values = []string{*c.Name}
	}
	for _, key := range slices.Sorted(maps.Keys(c.Parameters)) {
		words = append(words, mqsc.Word{Offset: -1, Key: mqsc.Keyword(key), Values: []string{string(c.Parameters[key])}})
	}
	return words, nil
}

// A scalar is a JSON string or number, as text.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(s))
	}
	if data[0] != '-' && (data[0] < '0' || data[0] > '9') {
		return errors.New("a parameter must be a string or a number; a keyword with no value, such as PURGE, goes in the command")
	}
	*s = scalar(data)
	return nil
}

func refuse(w http.ResponseWriter, status int, err error) {
	writeJSON(w, status, new(Reply).fail(err))
}

func writeJSON[T Reply | Status](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	line, _ := report.AppendJSON(nil, body) // these types always encode
	_, _ = w.Write(line)
}
