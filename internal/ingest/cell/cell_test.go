package cell

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/internal/testenv"
)

// checkPlain compares with strconv, which takes more than Plain does only in spellings with other letters or underscores.
func checkPlain(t *testing.T, text string) {
	got, kind := Plain([]byte(text), '.')
	for _, around := range []string{",", "7", ".", "\xff"} {
		pad := strings.Repeat(around, 16)
		if same, sameKind := Within([]byte(pad+text+pad), 16, 16+len(text), '.'); sameKind != kind || math.Float64bits(same) != math.Float64bits(got) {
			t.Fatalf("%q gives %v alone, but %v among %q", text, got, same, around)
		}
	}
	want, err := strconv.ParseFloat(text, 64)
	isNumber := (err == nil || math.IsInf(want, 0)) && strings.Trim(text, "0123456789+-.eE") == "" && !strings.Contains(text, "_")
	if isNumber != (kind != NotNumber) || isNumber && math.Float64bits(got) != math.Float64bits(want) {
		t.Fatalf("%q gives %v of kind %d, want %v", text, got, kind, want)
	}
}

var hardNumbers = []string{
	"", "0", "-0", "-0.0", ".5", "5.", ".", "-", "+1", "1e", "1e+", "1e5", "1E-5", "e5", "1.5.2", "00012", "1e400", "1e-400", "4.9e-324",
	"9007199254740993", "9007199254740993.0", "9007199254740992.9999999999", "18446744073709551616", "0.1000000000000000055511151231257827",
	"0.000000000000000000000000001", "0.0000000000000000000000000001", "2.2250738585072011e-308", "1.00000000000000011102230246251565",
	"0.00000000000000000000012345678", "123456789012345678901234567890e-25", "1e99999999999999999999", "0.12345678:", "0.1234567/",
}

func TestPlainRoundsCorrectly(t *testing.T) {
	for _, text := range hardNumbers {
		checkPlain(t, text)
	}
	random, rounds := rand.New(rand.NewPCG(1, 2)), 20_000
	if testenv.Soak() {
		rounds *= 200
	}
	for range rounds {
		value := random.NormFloat64() * math.Pow10(random.IntN(30)-15)
		checkPlain(t, strconv.FormatFloat(value, "efg"[random.IntN(3)], random.IntN(22)-1, 64))
		// Halfway between two floats, and just beside that.
		checkPlain(t, fmt.Sprintf("%d.%s", 1<<52+random.Int64N(1<<52), []string{"5", "499", "501"}[random.IntN(3)]))
	}
}

func TestNumber(t *testing.T) {
	for _, c := range []struct {
		text string
		mark byte
		want float64
		kind Kind
	}{
		{"1,234,567.5", '.', 1234567.5, Real}, {"1.234.567,5", ',', 1234567.5, Real}, {"1'234", '.', 1234, Whole},
		{"12,34,567", '.', 1234567, Whole}, {"1\u202f234,5", ',', 1234.5, Real}, {"(1,000)", '.', -1000, Whole}, {"5-", '.', -5, Whole},
		{"１２．５", '.', 12.5, Real}, {"-Infinity", '.', math.Inf(-1), Real}, {"1.5D-1", '.', 0.15, Real},
		{"9007199254740993", '.', 9007199254740992, Inexact}, {"1152921504606846976", '.', 1 << 60, Whole},
		{"1,23", '.', 0, NotNumber}, {"0,123", '.', 0, NotNumber}, {"1234,567", '.', 0, NotNumber}, {"1,234 567", '.', 0, NotNumber},
		{"--1", '.', 0, NotNumber}, {"(-1)", '.', 0, NotNumber}, {"3d4", '.', 0, NotNumber}, {"0x10", '.', 0, NotNumber},
	} {
		if got, kind := Number([]byte(c.text), c.mark); kind != c.kind || got != c.want {
			t.Errorf("%q gives %v of kind %d, want %v of kind %d", c.text, got, kind, c.want, c.kind)
		}
	}
}

var lists = map[string]string{
	"[]": "", "['a', \"b, c\",]": "a|b, c", "{'NORM': 100.0, 'SR': 0.0}": "NORM|SR", `{"a b": [1, 2]}`: "a b", "{a,b}": "a|b",
	"[1. 2.\n 3.]": "1.|2.|3.", "['a b' 'c']": "a b|c", "[1,5; 2,5]": "1,5|2,5", "[[1, 2], [3]]": "[1, 2]|[3]", "('a',)": "a",
	"array([1, 2], dtype=int8)": "1|2", `["\u00e9\ud83d\ude00\/", 'it\'s']`: "é😀/|it's", "[np.float32(1.5), None]": "1.5|None", "['a;b', 'c']": "a;b|c",
}

func TestParseList(t *testing.T) {
	for text, want := range lists {
		list, ok := ParseList([]byte(text))
		var items []string
		for _, item := range list.Items {
			items = append(items, string(item))
		}
		if got := strings.Join(items, "|"); !ok || got != want || list.IsDict != strings.Contains(text, ":") {
			t.Errorf("%s gives %s, %v, %v; want %s", text, got, list.IsDict, ok, want)
		}
	}
	for _, text := range []string{"", "a", "[1", "['a]", "[1]]", "[1] [2]"} {
		if _, ok := ParseList([]byte(text)); ok {
			t.Errorf("%q is taken for a list", text)
		}
	}
}

func FuzzCell(f *testing.F) {
	for _, text := range hardNumbers {
		f.Add(text)
	}
	for text := range lists {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkPlain(t, text)
		data := []byte(text)
		MarksOf(data)
		CutUnit(data)
		ParseList(data)
		_ = new(Vector).AppendAll(data, ',')
		if string(data) != text {
			t.Fatalf("%q was changed to %q", text, data)
		}
	})
}

func BenchmarkPlain(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	texts := make([][]byte, 1024)
	for i := range texts {
		texts[i] = strconv.AppendFloat(nil, 10*random.NormFloat64(), 'g', -1, 64)
	}
	for i := 0; b.Loop(); i++ {
		Plain(texts[i%len(texts)], '.')
	}
}
