package metajson

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"
)

// Each text is what Python's json.dumps writes with sort_keys and without spaces.
var pythonTexts = []string{
	`{"a":[1,1.0,-0.0,null,true],"b":{},"\u00e9":"\ud83c\udf21\u0000\n\"\\/<\u007f"}`,
	`[1e+16,1000000000000000.0,0.0001,1e-05,5e-324,1.7976931348623157e+308]`,
	`[9223372036854775807,-9223372036854775808,9223372036854775808]`,
	`{"NaN":NaN,"a\\":"\"Infinity","b":[Infinity,-Infinity]}`,
}

func TestPythonsTextsComeBackAsTheyWere(t *testing.T) {
	for _, want := range pythonTexts {
		value, err := Decode(want)
		got, strict, encodeErr := Encode(value)
		if err != nil || encodeErr != nil || got != want || strict != json.Valid([]byte(want)) {
			t.Errorf("got %s (strict: %t; %v, %v), want %s", got, strict, err, encodeErr, want)
		}
	}
}

func TestHalfASurrogatePairIsReplaced(t *testing.T) {
	value, err := Decode(`{"\ud800":["a\udc00"]}`)
	if got, _, _ := Encode(value); err != nil || got != `{"\ufffd":["a\ufffd"]}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestOtherGoTypes(t *testing.T) {
	type name string
	value := map[name]any{
		"list": []uint8{1, 2}, "float": float32(0.5), "time": time.Unix(0, 0).UTC(), "struct": struct{ B, A int }{1, 2},
		"big": uint64(math.MaxUint64), "nil": (*int)(nil), "pointer": new(2.0),
	}
	want := `{"big":18446744073709551615,"float":0.5,"list":[1,2],"nil":null,"pointer":2.0,"struct":{"A":2,"B":1},"time":"1970-01-01T00:00:00Z"}`
	if got, _, err := Encode(value); got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestWhatIsRefused(t *testing.T) {
	cycle := map[string]any{}
	cycle["self"] = cycle
	for i, value := range []any{cycle, "\xff", map[string]any{"\xff": 1}, make(chan int), json.Number("one")} {
		if _, _, err := Encode(value); err == nil {
			t.Errorf("value %d was encoded", i)
		}
	}
	for _, text := range []string{"", "{} {}", "[1,]", "nan", "1NaN", "2Infinity", "NaN1", "-NaN", strings.Repeat("[", 1<<20)} {
		if value, err := Decode(text); err == nil {
			t.Errorf("%.20q was decoded as %v", text, value)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, text := range pythonTexts {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value, err := Decode(text)
		if err != nil {
			return
		}
		first, _, err := Encode(value)
		if err != nil {
			return // too deep
		}
		value, err = Decode(first)
		if second, _, _ := Encode(value); err != nil || second != first {
			t.Errorf("%s became %s: %v", first, second, err)
		}
	})
}
