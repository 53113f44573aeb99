package tablefile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/table/tabletest"
)

var daily = raw.Options{Freq: "D"}

var jsonCases = cases{
	{Name: "GluonTS", File: "train/data.json", Options: daily,
		Content: `{"start": "2020-01-01 00:00:00", "target": [1, NaN, "NaN", null, -Infinity], "item_id": "007", "feat_static_cat": [3]}` + "\n" +
			`{"target": [[1, 2], [3, 4]], "start": "2020-02-01", "feat_dynamic_real": [[5, 6, 7]]}`,
		Want: "split=train item_id=007 feat_static_cat=[3] 2020-01-01 @1d target:float64=1,_,_,_,-Inf || " +
			"split=train 2020-02-01 @1d target_0:float64=1,2 target_1:float64=3,4 @1d feat_dynamic_real_0:float64=5,6,7"},
	{Name: "months", Options: raw.Options{Freq: "M"}, Content: `{"start": "2021-05", "target": [1, 2]}{"start": "2021-06", "target": [3, 4]}`,
		Want: "2021-05-01 @1mo(0,31d) target:float64=1,2 || 2021-06-01 @1mo(0,30d) target:float64=3,4"},
	{Name: "years", Options: raw.Options{Freq: "Y"}, Content: `{"start": "1990", "target": [1, 2]}`, Want: "1990-01-01 @1y(0,365d) target:float64=1,2"},
	{Name: "an indented array", Options: daily, Content: "[\n {\n  \"start\": \"2020-01-01\",\n  \"target\": [\n   1,\n   2\n  ]\n }\n]\n", Want: "2020-01-01 @1d target:float64=1,2"},
	{Name: "columns of pandas", Content: `{"a": {"0": 1, "1": 2}, "b": {"0": 3, "1": 4}}`, Want: "@order a:int32=1,2 b:int32=3,4"},
	{Name: "with Unix times", Content: `{"0": {"1600000000000": 1.5, "1600000001000": null}}`, Want: "2020-09-13 12:26:40Z @1s 0:float64=1.5,_"},
	{Name: "by their index", Content: `{"2020-01-01": {"a": 1, "b": "x"}, "2020-01-02": {"a": 2, "b": "x"}}`, Want: "2020-01-01 @1d a:int32=1,2 b:enum=x,x"},
	{Name: "either way round", Content: `{"0": {"0": 1, "1": 2}, "1": {"0": 3, "1": 4}}`, Error: `reset_index().to_json(orient="records"`},
	{Name: "columns with different rows", Content: `{"a": {"0": 1, "1": 2}, "b": {"1": 3, "2": 4}}`, Error: `orient="records"`},
	{Name: "a split frame of pandas", Content: `{"columns": ["a"], "index": ["2020-01-01", "2020-01-02"], "data": [[1], [2]]}`, Want: "2020-01-01 @1d a:int32=1,2"},
	{Name: "with a short row", Content: `{"columns": ["a", "b"], "index": [0, 1], "data": [[1, 2], [2]]}`, Error: `orient="records"`},
	{Name: "a log", Content: `{"ts": 1600000000, "v": 1.5, "say": "a\"}\u00e9"}` + "\n" + `{"ts": 1600000001, "v": null, "on": true}`,
		Want: "2020-09-13 12:26:40Z @1s v:float64=1.5,_ say:enum=a\"}é,_ on:bool=_,true"},
	{Name: "inner objects", Content: `{"ts": "2020-01-01", "m": {"t": 1.5, "gps": {"x": 3}}}` + "\n" + `{"ts": "2020-01-02", "m": null}`,
		Want: "2020-01-01 @1d m.t:float64=1.5,_ m.gps.x:int32=3,_"},
	{Name: "an inner object kept whole", Content: `{"v": 1, "m": {"t": 1}}`, Options: raw.Options{Text: []string{"m"}}, Want: `@order v:int32=1 m:enum={"t": 1}`},
	{Name: "lists in an inner object", Content: `{"lat": 52.5, "hourly": {"time": ["2024-01-01T00:00", "2024-01-01T01:00"], "temp": [1.5, null]}}`,
		Want: "lat=52.5 2024-01-01 @1h hourly.temp:float64=1.5,_"},
	{Name: "rows inside an answer", Content: "{\"ok\": true, \"result\": {\"rows\": [\n{\"t\": \"2020-01-01\", \"v\": 1},\n{\"t\": \"2020-01-02\", \"v\": 2}\n]}}",
		Want: "2020-01-01 @1d v:int32=1,2", Note: "the items of result.rows"},
	{Name: "a table of pandas", Content: `{"schema": {"fields": [{"name": "v"}]}, "data": [{"v": 1}, {"v": 2}]}`, Want: "@order v:int32=1,2"},
	{Name: "a faulty item", Content: `{"data": [{"v": 1}, {"v": 2}, {"v": "x"}]}`, Error: `item 3, column 1 (v): "x"`},
	{Name: "two lists of rows", Content: `{"a": [{"v": 1}], "b": [{"v": 2}]}`, Error: "the lists a and b"},
	{Name: "numbers beside text with commas", Content: `{"a": 1.234, "b": "2,5"}{"a": 3.125, "b": 1.5}`, Options: raw.Options{Decimal: ","},
		Want: "@order a:float64=1.234,3.125 b:float64=2.5,1.5"},
	{Name: "a number that may be thousands", Content: `{"a": 1.234}{"a": "2,5"}`, Error: "give --decimal"},
	{Name: "a number beside text with a point", Content: `{"a": 1.234}{"a": "2.5"}`, Options: raw.Options{Decimal: ","}, Error: `"2.5"`},
	{Name: "nulls at the end", Content: `{"v": null}{"v": 1}{"v": null}`, Want: "@order v:int32=_,1,_"},
	{Name: "pairs of time and value", Content: `{"prices": [[1704067200, 1], [1704067260, 2], [1704067320, 3]]}`, Want: "2024-01-01 00:00:00Z @1min prices:int32=1,2,3"},
	{Name: "more channels than steps", Content: `{"x": [[1, 2], [3, 4], [5, 6]]}`,
		Want: "@order x_0:float64=1,2 x_1:float64=3,4 x_2:float64=5,6", Note: "each inner list of x is read as a channel"},
	{Name: "times without values", Content: `{"time": ["2024-01-01", "2024-01-02"]}`, Error: "no line holds a series"},
	{Name: "business days of a zone", Content: `{"start": "2024-01-08", "target": [1, 2]}`, Options: raw.Options{Freq: "B", Timezone: "Asia/Tokyo"},
		Want: "2024-01-07 15:00:00Z @1bd(0,1d) target:float64=1,2"},
	{Name: "no frequency", Content: `{"start": "2020-01-01", "target": [1]}`, Error: "give --freq"},
	{Name: "no start", Options: daily, Content: `{"start": "2020-01-01", "target": [1]}` + "\n" + `{"target": [1]}`, Error: "line 2: start is missing"},
	{Name: "cut short", Options: daily, Content: `{"target": [1]}` + "\n" + `{"target": [1, 2`, Error: "line 2: the object does not end"},
	{Name: "malformed", Content: `{"target" [1]}`, Error: "line 1: the JSON is malformed"},
	{Name: "text in the target", Content: `{"target": [1, "x"]}`, Error: `line 1, column 1 (target): value 2: "x"`},
}

func TestJSON(t *testing.T) { tabletest.Run(t, objects, jsonCases) }

func FuzzJSON(f *testing.F) { tabletest.Fuzz(f, objects, jsonCases) }

func TestGluonTSFrequencyComesFromTheMetadata(t *testing.T) {
	f := tabletest.File(t, "test/data.json", []byte(`{"start": "2021-01-08", "target": [1, 2]}`))
	if err := os.WriteFile(filepath.Join(filepath.Dir(f.Path), "..", "metadata.json"), []byte(`{"freq": "1B"}`), 0o644); err != nil {
		t.Fatal(err)
	}
	got, err := tabletest.Describe(t, objects, f, &raw.Options{})
	if want := "split=test 2021-01-08 @1bd(0,3d) target:float64=1,2"; err != nil || got != want || len(gluonTS{}.Companions(f, nil)) != 1 {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
