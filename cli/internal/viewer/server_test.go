package viewer

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/semaphore"

	"github.com/stateline-go/stateline/callstack"
	"github.com/stateline-go/stateline/statesystem"
	"github.com/stateline-go/stateline/trace"
)

// epoch is a real clock's reading, which a float64 cannot hold exactly.
const epoch = 1_700_000_000_000_000_001

func buildRun(t testing.TB, write func(*callstack.Builder)) *trace.Run {
	t.Helper()
	state := statesystem.New(statesystem.Options{Start: epoch})
	b := callstack.NewBuilder(state, callstack.Options{})
	write(b)
	require.NoError(t, b.Close(t.Context()))
	history, err := state.Close(epoch)
	require.NoError(t, err)
	t.Cleanup(func() { _ = history.Close() })
	r, err := callstack.Open(history)
	require.NoError(t, err)
	return &trace.Run{Reader: r, State: history}
}

// smallRun has these nodes:
//
//	0 In flight › H2D   1 node › Process 1   2 GPU › Queue   3 Thread   4 Power
func smallRun(t testing.TB) *trace.Run {
	return buildRun(t, func(b *callstack.Builder) {
		queue, thread := b.Track(callstack.TrackInfo{}, "node", "Process 1", "GPU", "Queue"), b.Track(callstack.TrackInfo{}, "node", "Process 1", "Thread")
		thread.Span(epoch, epoch+1000, "main", callstack.Function)
		launch := thread.Span(epoch+101, epoch+201, "launch", callstack.API, callstack.Arg{Name: "address", Value: statesystem.Int64(1<<62 + 1)})
		kernel := queue.Concurrent(epoch+303, epoch+703, "gemm", callstack.Kernel)
		b.Link(callstack.Launch, callstack.End{Ref: launch, Time: epoch + 101}, callstack.End{Ref: kernel, Time: epoch + 303})
		thread.Counter("Power", "W").Set(epoch+5, statesystem.Float64(2.5))
		require.NoError(t, b.State().Modify(epoch+7, b.State().Add("In flight", "H2D"), statesystem.Int32(1)))
	})
}

func handlerOf(t testing.TB, run *trace.Run, access Access) http.Handler {
	t.Helper()
	h, err := New(run, access, t.TempDir())
	require.NoError(t, err)
	return h
}

func send(h http.Handler, method, url, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(method, url, strings.NewReader(body)))
	return w
}

// ask decodes an answer without the server's own types.
func ask[Answer any](t *testing.T, h http.Handler, name, query string) (answer Answer) {
	t.Helper()
	w := send(h, "POST", "http://localhost/api/"+name, query)
	require.Equal(t, http.StatusOK, w.Code, w.Body.String())
	require.NoError(t, json.Unmarshal(w.Body.Bytes(), &answer))
	return answer
}

type placeAnswer struct {
	Name          string
	ID, Time, End int64
	Node, Depth   int
}

func TestTreeJoinsLoneMembersAndHasCounters(t *testing.T) {
	run := ask[struct {
		Start    string
		Duration int64
		Nodes    json.RawMessage
	}](t, handlerOf(t, smallRun(t), Access{}), "run", "{}")
	assert.Equal(t, "1700000000000000001", run.Start)
	assert.EqualValues(t, 1000, run.Duration)
	assert.JSONEq(t, `[
		{"name": "In flight › H2D", "parent": -1, "graph": true},
		{"name": "node › Process 1", "parent": -1},
		{"name": "GPU › Queue", "parent": 1, "lanes": [1]},
		{"name": "Thread", "parent": 1, "lanes": [2]},
		{"name": "Power", "parent": 3, "graph": true, "unit": "W"}]`, string(run.Nodes))
}

func TestAttributesOfEveryKindAreDrawnWhereverTheyLie(t *testing.T) {
	h := handlerOf(t, buildRun(t, func(b *callstack.Builder) {
		thread, state := b.Track(callstack.TrackInfo{}, "Process", "Thread"), b.State()
		thread.Span(epoch, epoch+1000, "main", callstack.Function)
		for q, v := range map[statesystem.Quark]statesystem.Value{
			state.Add("Phase"):                    statesystem.String("warm-up"),
			state.Add("Phase", "Epoch"):           statesystem.Int32(7),
			state.Add("Phase", "Job name"):        statesystem.String("tuning"),
			state.Add("Processes", "Process"):     statesystem.String("loading"),
			state.AddUnder(thread.Quark(), "Key"): statesystem.Bytes([]byte{0xca, 0xfe}),
			state.AddUnder(thread.Quark(), "Mix"): statesystem.Float64(0.5),
		} {
			require.NoError(t, state.Modify(epoch+500, q, v))
		}
	}), Access{})
	assert.JSONEq(t, `[
		{"name": "Phase", "parent": -1, "values": true, "alias": "tuning"},
		{"name": "Epoch", "parent": 0, "values": true},
		{"name": "Job name", "parent": 0, "values": true},
		{"name": "Process", "parent": -1},
		{"name": "Thread", "parent": 3, "lanes": [1]},
		{"name": "Key", "parent": 4, "values": true},
		{"name": "Mix", "parent": 4, "values": true},
		{"name": "Process", "parent": 3, "values": true}]`, string(ask[struct{ Nodes json.RawMessage }](t, h, "run", "{}").Nodes))
	screen := send(h, "POST", "http://localhost/api/screen", `{"from": 0, "to": 1000, "width": 100, "values": [0, 1, 5, 6, 7]}`).Body.String()
	for _, value := range []string{"warm-up", "7", "cafe", "0.5", "loading"} {
		assert.Contains(t, screen, `{"name":"`+value+`","category":""`)
	}
}

func TestCallKeepsNanosecondsAndAllBitsOfArguments(t *testing.T) {
	call := ask[struct {
		placeAnswer
		Arguments [][2]string
		Stack     []placeAnswer
	}](t, handlerOf(t, smallRun(t), Access{}), "call", `{"id": 3}`)
	assert.Equal(t, placeAnswer{"launch", 3, 101, 201, 3, 2}, call.placeAnswer)
	assert.Equal(t, [][2]string{{"address", "4611686018427387905"}}, call.Arguments)
	assert.Equal(t, []placeAnswer{{"main", 2, 0, 1000, 3, 1}}, call.Stack)
}

func TestLinksAreFoundOnceWhereverTheyLie(t *testing.T) {
	for _, count := range []int64{150, 250} {
		h := handlerOf(t, buildRun(t, func(b *callstack.Builder) {
			host := b.Track(callstack.TrackInfo{}, "a").Span(epoch+10, epoch+140, "graph", callstack.API)
			queue := b.Track(callstack.TrackInfo{}, "b")
			for i := range count { // from before the call until after it
				kernel := queue.Concurrent(epoch+1000+i, epoch+1001+i, "k", callstack.Kernel)
				b.Link(callstack.Launch, callstack.End{Ref: host, Time: epoch + i}, callstack.End{Ref: kernel, Time: epoch + 1000 + i})
			}
		}), Access{})
		type answer struct {
			More  bool
			Links []struct {
				Incoming bool
				Other    placeAnswer
			}
		}
		from := ask[answer](t, h, "links", `{"id": 1}`)
		assert.Equal(t, count > maxLinks, from.More)
		require.Len(t, from.Links, int(min(count, maxLinks)))
		for i, l := range from.Links {
			assert.Equal(t, placeAnswer{"k", int64(2 + i), int64(1000 + i), int64(1001 + i), 1, 1}, l.Other)
		}
		to := ask[answer](t, h, "links", `{"id": 2}`)
		require.Len(t, to.Links, 1)
		assert.True(t, to.Links[0].Incoming)
		assert.Equal(t, "graph", to.Links[0].Other.Name)
	}
}

func TestRangeIsClippedToItsWindowAndNodes(t *testing.T) {
	type row struct {
		Name        string
		Total, Self int64
	}
	h, query := handlerOf(t, smallRun(t), Access{}), `{"from": 150, "to": 400, "nodes": [[3, 5]]}`
	want := []row{{"main", 250, 199}, {"launch", 51, 51}}
	assert.Equal(t, want, ask[struct{ Stats []row }](t, h, "profile", query).Stats)
	assert.Equal(t, want, ask[struct{ Flames []row }](t, h, "flame", query).Flames)
	assert.Empty(t, ask[struct{ Flames []row }](t, h, "flame", `{"from": 0, "to": 400, "nodes": []}`).Flames)
}

func TestOverviewCountsTheInnermostCall(t *testing.T) {
	heights := map[string][3]int{}
	for _, l := range ask[[]struct {
		Name    string
		Heights []int
	}](t, handlerOf(t, smallRun(t), Access{}), "overview", "{}") {
		heights[l.Name] = [3]int{l.Heights[50], l.Heights[150], l.Heights[500]}
	}
	assert.Equal(t, map[string][3]int{"function": {500, 0, 500}, "api": {0, 500, 0}, "kernel": {0, 0, 500}}, heights)
}

func TestSearchVisitsEveryMatchOnceInBothDirections(t *testing.T) {
	// A long silence, then a burst that no window fitted to the average can hold.
	defer func(window, request int) { windowCalls, requestCalls = window, request }(windowCalls, requestCalls)
	windowCalls, requestCalls = 20, 500
	run := buildRun(t, func(b *callstack.Builder) {
		for _, name := range []string{"a", "b"} {
			track := b.Track(callstack.TrackInfo{}, name)
			track.Instant(epoch, "Needle")
			for i := range int64(1700) {
				if at := epoch + 1e12 + i; i%1000 == 7 {
					track.Instant(at, "a needle")
				} else {
					track.Instant(at, "hay")
				}
			}
		}
	})
	h := handlerOf(t, run, Access{})
	matches := func(time int64, backward bool) (found [][2]int64) {
		for query := fmt.Sprintf(`{"text": "NEEDLE", "time": %d, "backward": %t}`, time, backward); query != ""; {
			a := ask[struct {
				Found  *placeAnswer
				Resume json.RawMessage
			}](t, h, "search", query)
			if query = string(a.Resume); a.Found != nil {
				found = append(found, [2]int64{a.Found.Time, int64(a.Found.Node)})
				query = fmt.Sprintf(`{"text": "NEEDLE", "time": %d, "id": %d, "backward": %t}`, a.Found.Time, a.Found.ID, backward)
			}
		}
		return found
	}
	want := [][2]int64{{0, 0}, {0, 1}, {1e12 + 7, 0}, {1e12 + 7, 1}, {1e12 + 1007, 0}, {1e12 + 1007, 1}}
	assert.Equal(t, want, matches(0, false))
	for i, id := range []int{1, 1702, 9, 1710, 1009, 2710} {
		assert.Equal(t, map[string]int{"count": 6, "position": i + 1}, ask[map[string]int](t, h, "matches", fmt.Sprintf(`{"text": "needle", "time": %d, "id": %d}`, want[i][0], id)))
	}
	slices.Reverse(want)
	assert.Equal(t, want, matches(2e12, true))
}

func TestBadRequestsAreRefused(t *testing.T) {
	h := handlerOf(t, smallRun(t), Access{})
	screen := func(rest string) string { return `screen {"from": 0, "to": 9, "width": 9, ` + rest + `}` }
	for _, request := range []string{
		`run nonsense`,
		`run "` + strings.Repeat("x", maxRequestBytes) + `"`,
		screen(`"to": 0`), screen(`"to": 9223372036854775807`), screen(`"from": 0.5`),
		screen(`"width": 0`), screen(`"width": 8193`),
		screen(`"width": 8000, "folded": [` + strings.Repeat("1,", 300) + `1]`),
		screen(`"levels": [[1, 0, 1]]`), screen(`"levels": [[-1, 0, 1]]`), screen(`"folded": [5]`), screen(`"graphs": [2]`), screen(`"values": [3]`), screen(`"nodes": [[2, 1]]`),
		`profile {"from": 0, "to": 9, "nodes": [[0, 5], [0, 5]]}`,
		`flame {"from": 0, "to": 9, "nodes": [[0, 6]]}`,
		`findings {}`,
		`steps {"marker": "("}`,
	} {
		name, query, _ := strings.Cut(request, " ")
		assert.Equal(t, http.StatusBadRequest, send(h, "POST", "http://localhost/api/"+name, query).Code, "%.100s", request)
	}
	assert.Equal(t, http.StatusNotFound, send(h, "POST", "http://localhost/api/call", `{"id": 99}`).Code)
	for _, path := range []string{"/server.go", "/..%2fserver.go", "/page/main.js", "/api/run"} {
		assert.GreaterOrEqual(t, send(h, "GET", "http://localhost"+path, "").Code, 400, path)
	}
}

func TestAccess(t *testing.T) {
	run := smallRun(t)
	local := NewAccess("127.0.0.1:0", netip.MustParseAddrPort("127.0.0.1:80"), false)
	guarded := NewAccess("localhost:80", netip.MustParseAddrPort("[::1]:80"), true)
	public := NewAccess("Node.example:80", netip.MustParseAddrPort("192.0.2.1:80"), false)
	assert.Equal(t, "http://127.0.0.1:80/", local.URL())
	assert.Regexp(t, `^http://node\.example:80/\w{26}/$`, public.URL())
	assert.NotEmpty(t, NewAccess(":80", netip.MustParseAddrPort("[::]:80"), false).token)
	for _, c := range []struct {
		access Access
		url    string
		status int
	}{
		{local, local.URL(), 200},
		{local, "http://LOCALHOST:9000/main.js", 200},
		{local, "http://[::1]/", 200},
		{local, "http://other.example/", 403},
		{local, "http://localhost.other.example/", 403},
		{local, "http://192.0.2.1/", 403},
		{guarded, guarded.URL(), 200},
		{guarded, "http://localhost/", 403},
		{public, public.URL() + "main.js", 200},
		{public, strings.TrimSuffix(public.URL(), "/"), 302},
		{public, "http://192.0.2.1/" + public.token + "/", 200},
		{public, "http://other.example/" + public.token + "/", 403},
		{public, "http://node.example/" + guarded.token + "/", 403},
		{public, "http://localhost/api/run", 403},
	} {
		w := send(handlerOf(t, run, c.access), "GET", c.url, "")
		assert.Equal(t, c.status, w.Code, c.url)
		assert.Contains(t, w.Header().Get("Content-Security-Policy"), "default-src 'none'")
	}

	w, r := httptest.NewRecorder(), httptest.NewRequest("POST", "http://localhost/api/run", strings.NewReader("{}"))
	r.Header.Set("Sec-Fetch-Site", "cross-site")
	handlerOf(t, run, local).ServeHTTP(w, r)
	assert.Equal(t, http.StatusForbidden, w.Code, "another site's page may not set the server to work")
}

func TestAbandonedRequestStopsAndFreesItsTurn(t *testing.T) {
	started := make(chan struct{})
	server := httptest.NewServer(endpoint(semaphore.NewWeighted(1), func(ctx context.Context, endless bool) (string, error) {
		if endless {
			close(started)
			<-ctx.Done()
		}
		return "done", ctx.Err()
	}))
	defer server.Close()
	post := func(ctx context.Context, query string) (string, error) {
		r, _ := http.NewRequestWithContext(ctx, "POST", server.URL, strings.NewReader(query))
		response, err := server.Client().Do(r)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return string(body), err
	}
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-started
		cancel()
	}()
	_, err := post(ctx, "true")
	require.ErrorIs(t, err, context.Canceled)
	ctx, cancel = context.WithTimeout(t.Context(), requestTimeout/2)
	defer cancel()
	body, err := post(ctx, "false")
	require.NoError(t, err)
	assert.JSONEq(t, `"done"`, body)
}

func TestEmptyRun(t *testing.T) {
	h := handlerOf(t, buildRun(t, func(*callstack.Builder) {}), Access{})
	for _, name := range queryNames {
		w := send(h, "POST", "http://localhost/api/"+name, `{"from": 0, "to": 1, "width": 100, "text": "x"}`)
		assert.True(t, w.Code == http.StatusOK || slices.Contains([]string{"call", "links", "origin", "waits"}, name), "%s: %s", name, w.Body)
	}
}

var queryNames = []string{"run", "overview", "screen", "call", "links", "search", "matches", "profile", "flame", "findings", "origin", "waits", "steps", "critical"}

func FuzzQuery(f *testing.F) {
	h := handlerOf(f, smallRun(f), Access{})
	for i := range queryNames {
		f.Add(uint8(i), `{"from":-5,"to":2000,"width":7,"levels":[[3,0,2],[2,9,-1]],"folded":[1],"graphs":[0,4],"values":[0],"search":"m","arrows":true,"critical":true,"id":1,"text":"m","time":3,"nodes":[[1,4]]}`)
	}
	f.Fuzz(func(t *testing.T, name uint8, query string) {
		w := send(h, "POST", "http://localhost/api/"+queryNames[int(name)%len(queryNames)], query)
		assert.Less(t, w.Code, 500, w.Body.String())
	})
}
