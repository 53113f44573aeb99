package endtoend

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stretchr/testify/require"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/store/remotetest"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/internal/web"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

type viewer struct {
	*testing.T
	handler http.Handler
}

const viewToken = "secret"

func viewerOf(t *testing.T, location, recipe string) viewer {
	dataset := must(timeloom.Open(t.Context(), location, nil))
	t.Cleanup(func() { dataset.Close() })
	var examples *timeloom.Examples
	if recipe != "" {
		examples = must(dataset.Examples(t.Context(), must(timeloom.ParseRecipe([]byte(recipe), "")), nil))
	}
	return viewer{t, web.New(dataset, examples, "recipe.yaml", viewToken)}
}

func (v viewer) ask(method, address string, header ...string) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequestWithContext(v.Context(), method, address, nil), httptest.NewRecorder()
	request.Header.Set("Authorization", "token "+viewToken)
	if header != nil {
		request.Header.Set(header[0], header[1])
	}
	v.handler.ServeHTTP(answer, request)
	return answer
}

// pick returns part of an answer. A path is keys, indices and * for every item, between dots.
func (v viewer) pick(address, path string) any {
	v.Helper()
	answer := v.ask("GET", "http://localhost/api"+address)
	var document any
	if err := json.Unmarshal(answer.Body.Bytes(), &document); err != nil || answer.Code != http.StatusOK {
		v.Fatalf("%s: status %d, %v: %.300s", address, answer.Code, err, answer.Body)
	}
	return descend(document, strings.Split(path, "."))
}

func descend(document any, path []string) any {
	list, isList := document.([]any)
	switch {
	case len(path) == 0:
		return document
	case !isList:
		return descend(document.(map[string]any)[path[0]], path[1:])
	case path[0] != "*":
		return descend(list[path[0][0]-'0'], path[1:])
	}
	all := []any{}
	for _, item := range list {
		all = append(all, descend(item, path[1:]))
	}
	return all
}

func (v viewer) expect(address, path, wantJSON string) {
	v.Helper()
	var want any
	require.NoError(v.T, json.Unmarshal([]byte(wantJSON), &want))
	if diff := cmp.Diff(want, v.pick(address, path)); diff != "" {
		v.Errorf("%s, %s: %s", address, path, diff)
	}
}

// drawAll opens every record with its traces and tasks, and returns the number of lanes that have values.
func (v viewer) drawAll() (lanes int) {
	v.pick("/overview", "card")
	v.pick("/gaps", "*.share")
	for _, id := range v.pick("/records", "records.*.id").([]any) {
		record := fmt.Sprint("/records/", id)
		v.pick(record+"/tasks", "tasks")
		for chart := range v.pick(record, "charts").([]any) {
			v.pick(fmt.Sprint(record, "/samples?slack=1000000&chart=", chart), "*.text")
			for _, x := range v.pick(fmt.Sprint(record, "/traces?width=50&chart=", chart), "lanes.*.x").([]any) {
				lanes += min(len(x.([]any)), 1)
			}
		}
	}
	return lanes
}

const awkwardText = `O'Brien "100%_" \ <b>`

// writeWard makes records of ten seconds. Record i has the value 100i + step, and record 1 lacks step 3.
func writeWard(t *testing.T, records int) string {
	dir := filepath.Join(t.TempDir(), "ward")
	writer := must(timeloom.Create(t.Context(), dir, &timeloom.CreateOptions{InferSpecs: true}))
	spec := &timef.Spec{Type: "pulse", Name: "pulse", Unit: "hertz", DType: timef.Float32}
	for i := 1; i <= records; i++ {
		values, valid := make([]float32, 10), make([]bool, 10)
		for step := range values {
			values[step], valid[step] = float32(100*i+step), i != 1 || step != 3
		}
		record := &timef.Record{
			Sources: []*timef.Source{{Name: "bed", Annotations: []*timef.Annotation{timef.Field("make", timef.Text(fmt.Sprint("M", i%4)))}, Signals: []*timef.Signal{{
				Name: "pulse", Spec: spec, Axis: timef.RegularAxis(timef.Period{Num: 1e6, Den: 1}),
				Values:      timef.ValuesOf(tensor.New(values).WithValidity(valid)),
				Annotations: []*timef.Annotation{timef.Field("gain", timef.Float(float64(1000+i)/2))},
			}}}},
			Annotations: []*timef.Annotation{
				timef.Field("room", timef.Text([]string{"North", "South", "Northeast"}[i%3])),
				timef.Field("notes", timef.TextList([]string{"seen", map[bool]string{true: awkwardText, false: "calm"}[i == 77]})),
				timef.Event("stage", timef.Text("wake"), 0, 4e6), timef.Event("stage", timef.Text("sleep"), 4e6, 10e6),
			},
		}
		require.NoError(t, writer.AddRecord(t.Context(), record))
		for n := 0; i == 2 && n < 21; n++ {
			require.NoError(t, writer.AddTask(t.Context(), &timef.Task{
				Type: timef.TaskAnswer, Inputs: []*timef.Record{record}, Prompt: timef.Text(fmt.Sprint("Q", n)),
				Targets: []timef.Target{{Value: timef.Text(fmt.Sprint("A", n))}},
			}))
		}
	}
	must(writer.Commit(t.Context()))
	return dir
}

func TestView(t *testing.T) {
	dir := writeWard(t, 120)
	v := viewerOf(t, dir, `{splits: {by: time, train: 0.6, test: 0.4}, window: {size: 4, min_size: 2, horizon: 2, stride: 2},
		label: {from: room}, channels_last: true}`)

	t.Run("it serves loopback only, and only reads", func(t *testing.T) {
		for _, c := range []struct {
			method, address string
			header          []string
			status          int
		}{
			{"GET", "http://127.0.0.1:8000/", nil, 200},
			{"GET", "http://[::1]:8000/records/1", nil, 200},
			{"HEAD", "http://LOCALHOST/static/app.js", nil, 200},
			{"GET", "http://localhost/static/uplot/LICENSE", nil, 200},
			{"GET", "http://localhost/examples", []string{"Sec-Fetch-Site", "cross-site"}, 200},
			{"GET", "http://localhost/api/overview", []string{"Sec-Fetch-Site", "cross-site"}, 403},
			{"GET", "http://localhost/api/overview", []string{"Authorization", ""}, 403},
			{"GET", "http://localhost/api/site?token=", []string{"Authorization", ""}, 403},
			{"GET", "http://localhost/api/examples/0/samples", []string{"Authorization", "token secre"}, 403},
			{"GET", "http://localhost/api/site?token=" + viewToken, []string{"Authorization", ""}, 200},
			{"GET", "http://example.test/", nil, 403},
			{"GET", "http://localhost.example.test:8000/api/overview", nil, 403},
			{"GET", "http://example.test/api/site", []string{"X-Forwarded-Host", "localhost"}, 403},
			{"POST", "http://localhost/api/records", nil, 405},
			{"PUT", "http://localhost/records/1", nil, 405},
			{"DELETE", "http://localhost/api/records/1", nil, 405},
			{"GET", "http://localhost/static/", nil, 404},
			{"GET", "http://localhost/manifest.json", nil, 404},
			{"GET", "http://localhost/api/records/999", nil, 404},
			{"GET", "http://localhost/api/examples/9999", nil, 404},
			{"GET", "http://localhost/api/examples?class=3", nil, 404},
			{"GET", "http://localhost/api/examples?split=later", nil, 400},
			{"GET", "http://localhost/api/records/one", nil, 400},
			{"GET", "http://localhost/api/records?page=0", nil, 400},
			{"GET", "http://localhost/api/records?search=1+2+3+4+5+6+7+8+9", nil, 400},
			{"GET", "http://localhost/api/records/1/traces?from=5&to=5", nil, 400},
			{"GET", "http://localhost/api/records/1/traces?width=1000000", nil, 400},
			{"GET", "http://localhost/api/records/1/traces?lane=1", nil, 400},
			{"GET", "http://localhost/api/records/1/traces?chart=-1", nil, 400},
			{"GET", "http://localhost/api/records/1/traces?from=-2305843009213693952&to=2305843009213693952&width=1", nil, 200},
		} {
			answer := v.ask(c.method, c.address, c.header...)
			if policy := answer.Header().Get("Content-Security-Policy"); answer.Code != c.status || !strings.HasPrefix(policy, "default-src 'none'") {
				t.Errorf("%s %s: status %d, want %d; policy %q", c.method, c.address, answer.Code, c.status, policy)
			}
		}
	})

	t.Run("lists", func(t *testing.T) {
		v := viewer{t, v.handler}
		v.expect("/overview", "durations", `{"min": 1e7, "median": 1e7, "max": 1e7, "width": 1, "counts": [120]}`)
		v.expect("/records?page=2", "records.0.id", `"51"`)
		v.expect("/records?page=99", "records.0.id", `"101"`)
		v.expect("/records", "records.0.fields.*.value", `["South", "seen, calm"]`)
		v.expect("/records", "records.0.splits", `["train", "test"]`)
		v.expect("/records?search=north", "total", `80`)
		v.expect("/records?field=room&value=North", "total", `40`)
		v.expect("/records?search=wake", "records", `[]`)
		v.expect("/records?search=%00", "records", `[]`)
		v.expect("/records?search=7+south", "records.*.id", `["7"]`)
		v.expect("/records?search="+url.QueryEscape(strings.ToUpper(awkwardText)), "records.*.id", `["77"]`)
		v.expect("/records?field=notes&value="+url.QueryEscape(awkwardText), "records.*.id", `["77"]`)
		for search, total := range map[string]string{
			"room=north": "40", "ROOM = North": "40", "room!=north": "80", "east": "0", "notes=calm": "119", `"seen calm"`: "119",
			`notes="seen calm"`: "0", "make=m1": "30", "make=m1 room=south": "10", "gain=535": "1", "535": "1", "535.50": "1", "gain>=559": "3",
			"gain<1e999": "120", "gain=" + strings.Repeat("9", 60): "0", "height=3": "0", "=": "0", `"`: "1", "(": "0", "\xff": "0",
		} {
			v.expect("/records?search="+url.QueryEscape(search), "total", total)
		}
		v.expect("/records?field=make&value=M2", "records.0.fields.*.name", `["room", "notes", "bed: make"]`)
		v.expect("/records?field=gain&value=535", "records.*.id", `["70"]`)
		v.expect("/records/4?search=south", "next", `"7"`)
		v.expect("/records/1", "previous", `null`)
		v.expect("/records/2/tasks?page=2", "tasks.*.prompt", `["Q20"]`)
		v.expect("/records/2/tasks", "tasks.1.answers", `[{"text": "A1"}]`)
	})

	t.Run("traces", func(t *testing.T) {
		v := viewer{t, v.handler}
		v.expect("/records/1/traces?from=2000000&to=4000000", "lanes",
			`[{"x": [1e6, 2e6, 3e6, 4e6], "min": [101, 102, null, 104], "max": [101, 102, null, 104], "missing": [0, 0, 1, 0]}]`)
		v.expect("/records/1/traces?width=2", "lanes", `[{"x": [0, 5e6], "min": [100, 105], "max": [104, 109], "missing": [0.5, 0]}]`)
		v.expect("/records/1/samples?at=1600000", "*", `[{"at": 2e6, "text": "102", "level": 102, "before": 1e6, "after": 2e6}]`)
		v.expect("/records/1/samples?at=3000000", "*", `[{"at": 3e6, "text": "missing", "level": null, "before": 2e6, "after": 4e6}]`)
		v.expect("/records/1/samples?at=9500000", "*.at", `[null]`)
		v.expect("/records/1", "charts.0.tracks.*.rows", `[["train", "test"], ["test"], ["sleep", "wake"]]`)
		v.expect("/records/1/traces?from=4000000&to=6000000", "tracks.*.*.*.to", `[[[6e6], []], [[]], [[10e6], []]]`)
	})

	t.Run("examples", func(t *testing.T) {
		v := viewer{t, v.handler}
		v.expect("/counts", "datasets.0.splits.*.classes", `[[80, 80, 80], [80, 80, 80]]`)
		v.expect("/examples?split=test&class=1&page=9", "examples.0.record_id", `"77"`)
		v.expect("/examples?split=test&class=1", "examples.3.label", `"Northeast"`)
		v.expect("/examples/0?split=train", "charts.0.horizon", `4`)
		// Two steps of padding, a short context, and a future whose last step is missing.
		v.expect("/examples/0/traces?split=train", "lanes.0.min", `[0, 0, 100, 101, 102, 0]`)
		v.expect("/examples/0/traces?split=train", "lanes.0.missing", `[1, 1, 0, 0, 0, 1]`)
		v.expect("/examples/1?split=test", "from", `4e6`)
		v.expect("/examples/1?split=test", "to", `10e6`)
		v.expect("/examples/1?split=test", "charts.0.tracks.*.count", `[2]`)
		v.expect("/records/1", "charts.0.tracks.1.count", `2`)
		// Record 2 has examples 2 and 3, and record 5 is the next in its room.
		v.expect("/examples/3?split=test&class=1", "next", `8`)
		v.expect("/examples/8?split=test&class=1", "previous", `3`)
		v.expect("/examples/5?split=test&class=1", "place", `0`)
		v.expect("/examples/5?split=test&class=1", "next", `8`)
		v.expect("/examples/237?split=test&class=1", "page", `2`)
		v.expect("/examples/239?split=test", "next", `null`)
	})
	must(must(timeloom.Open(t.Context(), dir, nil)).Verify(t.Context(), nil))
}

func TestViewOfARemoteDataset(t *testing.T) {
	dir := writeWard(t, 3)
	t.Run("http", func(t *testing.T) {
		server := remotetest.Serve(t, http.FileServer(http.Dir(dir)))
		checkRemoteView(t, server, server.URL)
	})
	t.Run("s3", func(t *testing.T) {
		server := remotetest.S3(t)
		pushed := must(timeloom.Push(t.Context(), dir, fmt.Sprintf("s3://%s/v%d", remotetest.S3Bucket, rand.Uint32()), nil))
		checkRemoteView(t, server, pushed[0].Location)
	})
}

// checkRemoteView lets the store hang, fail and recover under one viewer.
func checkRemoteView(t *testing.T, server *remotetest.Server, location string) {
	const traces = "/records/3/traces?width=1"
	open := func(timeout, attempts string) viewer {
		t.Setenv("TIMELOOM_ATTEMPTS", attempts)
		t.Setenv("TIMELOOM_CACHE", t.TempDir())
		t.Setenv("TIMELOOM_TIMEOUT", timeout)
		server.Decide(nil)
		v := viewerOf(t, location, "")
		v.expect("/records", "total", `3`)
		return v
	}
	expectError := func(v viewer, mishap remotetest.Mishap, want string) {
		server.Decide(func(*http.Request) remotetest.Mishap { return mishap })
		if got := fmt.Sprint(v.pick(traces, "lanes.0.error")); !strings.Contains(got, want) || !strings.Contains(got, ".parquet") {
			t.Errorf("got the error %q, want the file and %q", got, want)
		}
	}
	expectError(open("2s", "3"), remotetest.Silent, "TIMELOOM_TIMEOUT")

	// While a read hangs, other pages answer. When the browser leaves, the read ends.
	v := open("1h", "1")
	asked, ended := make(chan struct{}), make(chan struct{})
	tell := sync.OnceFunc(func() { close(asked) })
	server.Decide(func(*http.Request) remotetest.Mishap {
		tell()
		return remotetest.Silent
	})
	ctx, leave := context.WithCancel(t.Context())
	go func() {
		defer close(ended)
		v.handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, "GET", "http://localhost/api"+traces+"&token="+viewToken, nil))
	}()
	<-asked
	v.expect("/records?search=room=south", "records.*.id", `["1"]`)
	v.expect("/records/3", "previous", `"2"`)
	leave()
	<-ended

	expectError(v, remotetest.ServerError, "500")
	server.Decide(nil)
	v.expect(traces, "lanes.0.max", `[309]`)
	v.expect("/records/3/samples?at=2000000", "*.text", `["302"]`)
}

func TestViewOfNoRecords(t *testing.T) {
	v := viewerOf(t, writeWard(t, 0), "")
	v.expect("/overview", "steps", `null`)
	v.expect("/records?search=x", "records", `[]`)
}

func TestViewDrawsWhatTimenetWrote(t *testing.T) {
	for _, release := range []string{"0.1.0/timeloom/rich/1.2.3", "0.11.0/timeloom/rich/1.2.3", "0.11.0/timeloom/tensors/0.1.0"} {
		location := testenv.Shared(t, "data/timef/"+release)
		signals := must(timeloom.Open(t.Context(), location, nil)).Manifest().Counts.Signals
		if lanes := viewerOf(t, location, "").drawAll(); lanes == 0 || int64(lanes) < signals {
			t.Errorf("%s: %d lanes for %d signals", release, lanes, signals)
		}
	}
}
