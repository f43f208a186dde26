package admin_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/reclog/compress"
)

func post(h http.Handler, host, body string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(http.MethodPost, "http://"+host+"/mqsc", strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func TestCommandsAsJSON(t *testing.T) {
	m, a := operated(t)
	h := a.Handler()
	for body, want := range map[string]int{
		`{"command": "SET LOG", "parameters": {"complog": "rle", "MAXARCH": 5}}`:            http.StatusOK,
		`{"command": "DEF QL", "name": "it's", "parameters": {"DESCR": "a') MAXDEPTH('1"}}`: http.StatusOK,
		`{"command": "CLEAR QLOCAL(NONE)"}`:                                                 http.StatusConflict,
		`{"command": "SET LOG", "parameters": {"COMPLOG": "LZ4"}}`:                          http.StatusBadRequest,
		`{"command": "SET LOG DEFAULT", "parameter": {}}`:                                   http.StatusBadRequest,
		`{"command": "SET LOG DEFAULT"} {}`:                                                 http.StatusBadRequest,
		`{"command": "SET LOG DEFAULT"` + strings.Repeat(" ", 1<<16) + `}`:                  http.StatusBadRequest,
		`{"name": "Q"}`: http.StatusBadRequest,
		`{}`:            http.StatusBadRequest,
	} {
		assert.Equal(t, want, post(h, "127.0.0.1:8080", body).Code, "%.100s", body)
	}
	assert.Equal(t, compress.RLE, m.Log().Map().Compression)
	assert.JSONEq(t, `{"command": "DISPLAY QLOCAL", "outcome": "ok", "objects": [{"QUEUE": "it's", "DESCR": "a') MAXDEPTH('1"}]}`,
		post(h, "[::1]:8080", `{"command": "DIS QL(*) DESCR"}`).Body.String())

	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "http://localhost/status", nil))
	assert.Contains(t, w.Body.String(), `"name":"it's"`)
}

func TestAnotherSiteCannotSendCommands(t *testing.T) {
	m, a := operated(t)
	h := a.Handler("ops.example")
	const body = `{"command": "DEFINE QLOCAL(Q)"}`
	assert.Equal(t, http.StatusForbidden, post(h, "localhost", body, "Origin", "http://other.example").Code)
	assert.Equal(t, http.StatusForbidden, post(h, "localhost", body, "Sec-Fetch-Site", "cross-site").Code)
	assert.Equal(t, http.StatusForbidden, post(h, "rebound.example", body, "Sec-Fetch-Site", "same-origin").Code)
	assert.Equal(t, http.StatusUnsupportedMediaType, post(h, "localhost", body, "Content-Type", "text/plain").Code)
	assert.Empty(t, m.Queues())
	assert.Equal(t, http.StatusOK, post(h, "ops.example:443", body, "Sec-Fetch-Site", "same-origin").Code)
}
