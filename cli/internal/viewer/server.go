// Package viewer serves one run as a timeline in a browser.
//
// The page, in page/, is plain JavaScript modules that are embedded as they are.
// It posts JSON to api/. Every time that passes between the two is an offset in
// nanoseconds from the run's start, since a JavaScript number cannot hold a
// clock's own reading.
package viewer

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/stateline-go/stateline/analysis"
	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

//go:embed page
var embedded embed.FS

// Bounds on the cost of requests.
const (
	maxRequestBytes = 4 << 20
	requestTimeout  = 3 * time.Minute
	quickRequests   = 3 // at a time; their cost follows the screen
	slowRequests    = 2 // at a time; their cost follows the trace
	analysisMemory  = 64 << 20
	fewCalls        = 3_000_000 // past which an analysis of the whole run waits to be asked for
)

// contentTypes does not trust the system's table, which on Windows may call a
// script plain text.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

type server struct {
	run      *trace.Run
	tree     *tree
	options  analysis.Options
	steps    memo[[]analysis.Step]
	critical memo[*analysis.Path]
	findings memo[[]finding]
	trust    memo[analysis.Trust]
	overview memo[[]layer]
}

// New returns the handler of the page and its queries. It answers only the
// requests that access admits. Analyses that outgrow memory use tempDir.
func New(run *trace.Run, access Access, tempDir string) (http.Handler, error) {
	tree, err := newTree(run.Reader)
	if err != nil {
		return nil, err
	}
	s := &server{run: run, tree: tree, options: analysis.Options{Memory: analysisMemory, TempDir: tempDir}}
	described, err := s.describe()
	if err != nil {
		return nil, err
	}
	quick, slow, whole := semaphore.NewWeighted(quickRequests), semaphore.NewWeighted(slowRequests), semaphore.NewWeighted(1)
	mux := http.NewServeMux()
	mux.Handle("POST /api/run", endpoint(quick, func(context.Context, struct{}) (runAnswer, error) { return described, nil }))
	mux.Handle("POST /api/overview", endpoint(quick, s.drawOverview))
	mux.Handle("POST /api/screen", endpoint(quick, s.drawScreen))
	mux.Handle("POST /api/call", endpoint(quick, aboutCall(s, s.describeCall)))
	mux.Handle("POST /api/links", endpoint(quick, aboutCall(s, s.listLinks)))
	mux.Handle("POST /api/search", endpoint(quick, s.search))
	mux.Handle("POST /api/matches", endpoint(slow, s.countMatches))
	mux.Handle("POST /api/profile", endpoint(slow, s.profile))
	mux.Handle("POST /api/flame", endpoint(slow, s.flame))
	mux.Handle("POST /api/origin", endpoint(slow, aboutCall(s, s.findOrigin)))
	mux.Handle("POST /api/waits", endpoint(slow, aboutCall(s, s.listWaits)))
	mux.Handle("POST /api/steps", endpoint(whole, s.listSteps))
	mux.Handle("POST /api/critical", endpoint(whole, s.describePath))
	mux.Handle("POST /api/findings", endpoint(whole, s.listFindings))
	mux.HandleFunc("GET /{$}", servePage)
	mux.HandleFunc("GET /{file}", servePage)
	return access.guard(http.NewCrossOriginProtection().Handler(onlyFor(described.ID, mux))), nil
}

func servePage(w http.ResponseWriter, r *http.Request) {
	name := cmp.Or(r.PathValue("file"), "index.html")
	data, err := fs.ReadFile(embedded, "page/"+name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
	_, _ = w.Write(data) // it fails only if the browser has gone
}

// packed is an answer that is sent as it is, and not as JSON.
type packed []byte

var errRequest = errors.New("bad request")

func badRequest(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errRequest, fmt.Sprintf(format, args...))
}

// endpoint serves a query, once the gate has room for it. Its context ends when the browser gives up on it.
func endpoint[Query, Answer any](gate *semaphore.Weighted, answer func(context.Context, Query) (Answer, error)) http.HandlerFunc {
	work := func(w http.ResponseWriter, r *http.Request) (a Answer, _ error) {
		var q Query
		// The server watches for a closed connection only once the body is read to its end.
		data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
		if err = cmp.Or(err, json.Unmarshal(data, &q)); err != nil {
			return a, badRequest("%v", err)
		}
		ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
		defer cancel()
		if err := gate.Acquire(ctx, 1); err != nil {
			return a, err
		}
		defer gate.Release(1)
		return answer(ctx, q)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		a, err := work(w, r)
		body, isPacked := any(a).(packed)
		contentType := "application/octet-stream"
		if !isPacked && err == nil {
			contentType = "application/json"
			body, err = json.Marshal(a)
		}
		if err != nil {
			fail(w, err)
			return
		}
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		_, _ = w.Write(body) // it fails only if the browser has gone
	}
}

func fail(w http.ResponseWriter, err error) {
	switch {
	case errors.Is(err, errRequest), errors.Is(err, statesystem.ErrRange):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case errors.Is(err, callstack.ErrNotFound):
		http.Error(w, err.Error(), http.StatusNotFound)
	case errors.Is(err, context.DeadlineExceeded):
		http.Error(w, "This takes over three minutes. Select less, or use the command line.", http.StatusUnprocessableEntity)
	case errors.Is(err, context.Canceled): // the page tries again
		http.Error(w, "The viewer is stopping.", http.StatusServiceUnavailable)
	default:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

// A window is a stretch of time, in offsets.
type window struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

func (s *server) offset(t int64) int64 { return t - s.run.Start() }

// times returns a window on the run's own clock.
func (s *server) times(w window) (from, to int64, err error) {
	start := s.run.Start()
	if from, to = start+w.From, start+w.To; w.From >= w.To || w.To-w.From < 0 || (from < start) != (w.From < 0) || (to < start) != (w.To < 0) {
		return 0, 0, badRequest("[%d, %d) is no window of this run", w.From, w.To)
	}
	return from, to, nil
}

// A memo keeps the first answer that was worked out to its end.
type memo[T any] struct{ value atomic.Pointer[T] }

// known returns the answer if there is one yet, and else zero.
func (m *memo[T]) known() (value T) {
	if known := m.value.Load(); known != nil {
		return *known
	}
	return value
}

func (m *memo[T]) get(compute func() (T, error)) (T, error) {
	if known := m.value.Load(); known != nil {
		return *known, nil
	}
	value, err := compute()
	if err == nil {
		m.value.Store(&value)
	}
	return value, err
}
