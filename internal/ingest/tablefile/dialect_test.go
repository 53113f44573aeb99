package tablefile

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/table/tabletest"
)

type cases = []tabletest.Case

const (
	clean     = "date,temp,n\n2020-01-01,1.5,7\n2020-01-02,-2.25,8\n2020-01-03,3,9\n"
	cleanWant = "2020-01-01 @1d temp:float64=1.5,-2.25,3 n:int32=7,8,9"
)

func respell(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

func utf16(order unicode.Endianness, mark unicode.BOMPolicy) string {
	text, _ := unicode.UTF16(order, mark).NewEncoder().String(respell(",", "\t", "\n", "\r\n"))
	return text
}

// resavings are the clean table as other programs and people save it.
func resavings() cases {
	all := cases{
		{Name: "clean", Content: clean, Note: "the time is taken from date"},
		{Name: "semicolons", Content: respell(",", ";")},
		{Name: "decimal commas", Content: respell(",", ";", ".", ",")},
		{Name: "quoted decimal commas", Content: respell("1.5", `"1,5"`, "-2.25", `"-2,25"`)},
		{Name: "tabs and decimal commas", Content: respell(",", "\t", ".", ",")},
		{Name: "bars", Content: respell(",", "|")},
		{Name: "carets", Content: respell(",", "^"), Note: "--separator"},
		{Name: "colons", Content: respell(",", ":")},
		{Name: "a named separator", Content: respell(",", "!"), Options: raw.Options{Separator: "!"}},
		{Name: "aligned with spaces", Content: "  " + respell(",", "   ", "\n", " \n  ")},
		{Name: "space after the comma", Content: respell(",", ", ")},
		{Name: "all quoted", Content: `"` + strings.TrimSuffix(respell(",", `","`, "\n", "\"\r\n\""), `"`)},
		{Name: "apostrophes as quotes", Content: `'` + strings.TrimSuffix(respell(",", `','`, "\n", "'\n'"), `'`)},
		{Name: "Windows line ends", Content: respell("\n", "\r\n")},
		{Name: "doubled returns", Content: respell("\n", "\r\r\n")},
		{Name: "old Mac line ends", Content: respell("\n", "\r")},
		{Name: "no last line end", Content: strings.TrimSpace(clean)},
		{Name: "DOS end of file", Content: clean + "\x1a"},
		{Name: "zeros after a power cut", Content: clean + "\x00\x00\x00\x00"},
		{Name: "byte-order mark", Content: "\ufeff" + clean},
		{Name: "UTF-16", Content: utf16(unicode.LittleEndian, unicode.UseBOM)},
		{Name: "UTF-16 without a mark", Content: utf16(unicode.BigEndian, unicode.IgnoreBOM), Options: raw.Options{Encoding: "utf-16-be"}},
		{Name: "hint for Excel", Content: "sep=;\r\n" + respell(",", ";")},
		{Name: "trailing separators", Content: respell("\n", ",\n")},
		{Name: "trailing separators below the header", Content: strings.Replace(respell("\n", ",\n"), ",\n", "\n", 1)},
		{Name: "empty rows", Content: "\n\n" + respell("7\n", "7\n\n  \n,,\n") + ",,\n,,\n"},
		{Name: "title", Content: "Station report, January\n\n" + clean, Note: "1 line above the header"},
		{Name: "padded title", Content: "Station report,,\n,,\n" + clean},
		{Name: "title that is a date", Content: "2020-02-01,,\n" + clean},
		{Name: "keys and values", Content: "Station,Oslo\nHeight,94\nStart,2020-01-01\n" + clean},
		{Name: "a table of metadata", Content: "lat,lon,height,zone\n59.9,10.7,94,CET\n\n" + clean},
		{Name: "comments", Content: "# exported 2020, by me, today\n" + respell("7\n", "7\n# restart, again\n"), Note: "comments"},
		{Name: "header in a comment", Content: "# made by savetxt\n# " + clean},
		{Name: "header in a comment, with spaces", Content: "# " + respell(",", " ")},
		{Name: "groups above the names", Content: "When,Values,\n" + clean},
		{Name: "three rows of yfinance", Content: respell("n\n", "n\nTicker,AAPL,AAPL\nDay,,\n"), Note: "line 2 is taken for part of the header"},
		{Name: "repeated header", Content: respell("7\n", "7\n\ufeffdate,temp,n\n"), Note: "the header is repeated in 1 line, first line 3"},
		{Name: "totals", Content: clean + "Total,2.25,24\n", Note: "from line 5"},
		{Name: "totals after an empty column", Content: "," + respell("\n", "\n,") + "Total,2.25,24\n", Note: "from line 5"},
		{Name: "remarks below", Content: clean + "\nSource: the met office\n(3 rows)\n"},
		{Name: "code fence", Content: "```csv\n" + clean + "```\n"},
		{Name: "index of pandas", Content: ",date,temp,n\n0,2020-01-01,1.5,7\n1,2020-01-02,-2.25,8\n5,2020-01-03,3,9\n", Note: "numbers the rows"},
		{Name: "row names of R", Content: "\"date\",\"temp\",\"n\"\n\"1\",2020-01-01,1.5,7\n\"2\",2020-01-02,-2.25,8\n\"3\",2020-01-03,3,9\n", Note: "row name"},
		{Name: "row names and trailing separators", Content: "date,temp,n,\n1,2020-01-01,1.5,7,\n2,2020-01-02,-2.25,8,\n3,2020-01-03,3,9,\n", Note: "row name"},
		{Name: "row names with a point", Content: "date,temp,n\n1.0,2020-01-01,1.5,7\n2.0,2020-01-02,-2.25,8\n3.0,2020-01-03,3,9\n", Note: "row name"},
		{Name: "a remark with a comma below", Content: clean + "\nSource: the met office, 2020\n", Note: "remarks below"},
		{Name: "dates as row names", Content: respell("date,", "")},
		{Name: "dates as the index", Content: respell("date,", ",")},
		{Name: "newest first", Content: "date,temp,n\n2020-01-03,3,9\n2020-01-02,-2.25,8\n2020-01-01,1.5,7\n", Note: "sorted"},
		{Name: "accountants' minus", Content: respell("-2.25", "(2.25)")},
		{Name: "typographic minus", Content: respell("-2.25", "\u22122.25")},
		{Name: "Fortran", Content: respell("1.5", "0.15D+01")},
		{Name: "a flag in other letters", Content: respell("date", "Start Date "), Options: raw.Options{Time: "start_date"}},
		{Name: "a flag by position", Content: clean, Options: raw.Options{Time: "1"}},
		{Name: "lines in the first column of a sheet", Content: respell("\n", ";;\r\n")},
		{Name: "quoted lines", Content: `"` + strings.TrimSuffix(respell("\n", "\"\r\n\"", "temp", `""temp""`), `"`)},
		{Name: "digits that Excel must not convert", Content: respell("2020-01-02", `="2020-01-02"`, "-2.25", `="-2.25"`)},
		{Name: "dates behind an apostrophe", Content: respell("2020", "'2020")},
		{Name: "a block of zeros after a power cut", Content: clean + strings.Repeat("\x00", 512)},
		{Name: "a mean in German", Content: clean + ",,\nMittelwert,0.75,8\n", Note: "from line 6"},
		{Name: "a total in several words", Content: clean + "Monthly total (all),2.25,24\n", Note: "from line 5"},
		{Name: "a named header", Content: "a,b,c\nd,e,f\n" + clean, Options: raw.Options{Header: "3"}},
	}
	for i := range all {
		all[i].Want = cleanWant
	}
	return all
}

var cellCases = cases{
	{Name: "missing values", Content: "a,b\n1,NA\n,2.5\nn/a,#DIV/0!\n-,?\n2,inf\n", Want: "@order a:int32=1,_,_,_,2 b:float64=_,2.5,_,_,+Inf"},
	{Name: "an empty row without times is a missing step", Content: "a,b\n1,2\n,\n3,4\n,\n", Want: "@order a:int32=1,_,3 b:int32=2,_,4"},
	{Name: "a sentinel with a decimal comma", Content: "a;b\n1,5;1\n-999,90;2\n", Options: raw.Options{Missing: []string{"-999,9"}}, Want: "@order a:float64=1.5,_ b:int32=1,2"},
	{Name: "missing steps first, without a header", Content: "NaN,NaN\nnan,NA\n1.5,2\n2.5,3\n3.5,4\n", Want: "@order column_1:float64=_,_,1.5,2.5,3.5 column_2:int32=_,_,2,3,4"},
	{Name: "a missing step first in one column", Content: "nan\n1.5\n2.5\n", Want: "@order column_1:float64=_,1.5,2.5"},
	{Name: "sodium", Content: "Na\n1.5\n2.5\n", Want: "@order Na:float64=1.5,2.5"},
	{Name: "missing steps last, without a header", Content: "1.5\nnan\nnan\n", Want: "@order column_1:float64=1.5,_,_"},
	{Name: "a semicolon ends each line", Content: "33,Jog,0.5;\n33,Jog,1.5;\n33,Sit,2;\n", Want: "@order column_1:int32=33,33,33 column_2:enum=Jog,Jog,Sit column_3:float64=0.5,1.5,2"},
	{Name: "one column of decimal commas, and semicolons", Content: "a;\n1,5;\n2,25;\n", Want: "@order a:float64=1.5,2.25"},
	{Name: "one quoted column with a comma in its name", Content: "\"a, b\"\n\"1,5\"\n\"2,25\"\n", Want: "@order a, b:float64=1.5,2.25"},
	{Name: "a formula stays text", Content: "n,say\n1,=\"1\"&A1\n2,=\"x\"\n", Want: `@order n:int32=1,2 say:enum=="1"&A1,="x"`},
	{Name: "numbers with flags", Content: "a,b\n1,1.5*\n2,<0.05\n", Want: "@order a:int32=1,2 b:enum=1.5*,<0.05", Note: `cells such as "1.5*" have more than a number`},
	{Name: "ARFF", Content: "% about\n\n@RELATION x\n@attribute c {1,2}\n@data\n1,2,1\n3,4,2\n", Error: "this is ARFF"},
	{Name: "declared missing", Content: "a\n1\n-9999.0\nERR\n2\n", Options: raw.Options{Missing: []string{"-9999", "ERR"}}, Want: "@order a:float64=1,_,_,2"},
	{Name: "text among numbers", Content: "date,a\n2020-01-01,1\n2020-01-02,about 2\n2020-01-03,3\n", Error: `line 3, column 2 (a): "about 2" is text among numbers`},
	{Name: "text in the first row", Content: "a,b\nx,1\n2,2\n3,3\n4,4\n", Error: "line 2, column 1 (a)"},
	{Name: "text in the last row", Content: "a,b\n1,1\n2,2\n3,3\nx,4\n", Error: "line 5, column 1 (a)"},
	{Name: "text at the end of one column", Content: "a\n1\n2\n3\n4\nx\n", Error: "line 6, column 1 (a)"},
	{Name: "a word that outnumbers the numbers", Content: "a,b\n" + strings.Repeat("off,1\n", 9) + "1.5,1\n2.5,1\n3.5,1\n4.5,1\n5.5,1\n", Error: `"off" is text among numbers`},
	{Name: "kept as text", Content: "a\n007\n8\nx\n", Options: raw.Options{Text: []string{"a"}}, Want: "@order a:enum=007,8,x"},
	{Name: "dropped", Content: "a,b\n1,2\nx,3\n3,4\n", Options: raw.Options{Drop: []string{"a"}}, Want: "@order b:int32=2,3,4"},
	{Name: "bad rows left out", Content: "date,a\n2020-01-01,1\n2020-01-02,x\nsoon,2\n2020-01-03,3,4\n2020-01-05,5\n2020-01-09,6\n2020-01-13,7\n2020-01-17,8\n2020-01-21,9\n",
		Options: raw.Options{SkipBadRows: true}, Want: "2020-01-01 @4d a:int32=1,5,6,7,8,9", Note: "3 lines that cannot be read left out, first line 3"},
	{Name: "thousands that fill an empty cell", Content: "a,b\n900,\n1,200,\n950,7\n800,9\n", Error: "put quotes around 1,200"},
	{Name: "a stray comma in a table without gaps", Content: "a,b\n9,100\n1,200,\n5,700\n8,900\n", Want: "@order a:int32=9,1,5,8 b:int32=100,200,700,900"},
	{Name: "a comma after every row", Content: "a,b\n9,,\n1,200,\n5,700,\n", Want: "@order a:int32=9,1,5 b:int32=_,200,700"},
	{Name: "too many cells", Content: "a,b\n1,2\n3,4,5\n6,7\n8,9\n", Error: "line 3 has 3 cells, but the table has 2 columns"},
	{Name: "a row cut short", Content: clean + "2020-01-04,4", Error: "line 5 has 2 cells"},
	{Name: "remarks on some rows only", Content: "a,b,remark\n1,2\n3,4,hot\n5,6\n7,8\n", Want: "@order a:int32=1,3,5,7 b:int32=2,4,6,8 remark:enum=_,hot,_,_"},
	{Name: "beyond int32", Content: "a\n1\n9007199254740992\n", Want: "@order a:float64=1,9.007199254740992e+15"},
	{Name: "beyond float64", Content: "a\n1\n9007199254740993\n", Error: "line 3, column 1 (a): no TimeF dtype holds the integer 9007199254740993 exactly; --round-integers"},
	{Name: "rounded", Content: "a\n1\n9007199254740993\n", Options: raw.Options{RoundIntegers: true}, Want: "@order a:float64=1,9.007199254740992e+15", Note: "rounded"},
	{Name: "booleans and words", Content: "on,sky\nTRUE,None\nfalse,NA\n,sun\n", Want: "@order on:bool=true,false,_ sky:enum=None,_,sun"},
	{Name: "thousands", Content: "a,b\n\"1,234\",0.5\n\"12,345,678\",1\n", Want: "@order a:int32=1234,12345678 b:float64=0.5,1"},
	{Name: "thousands by the other columns", Content: "a;b\n1.234;0,5\n987;1\n", Want: "@order a:int32=1234,987 b:float64=0.5,1", Note: "1.234 is read as 1234"},
	{Name: "spaces between thousands", Content: "a;b\n1\u00a0234,5;1\n2 000;2\n", Want: "@order a:float64=1234.5,2000 b:int32=1,2"},
	{Name: "ambiguous comma", Content: "a\tb\n1,234\t1\n5,678\t2\n", Error: `line 2, column 1 (a): in "1,234"`},
	{Name: "ambiguous point", Content: "a;b\n1.234;1\n5.678;2\n", Error: "--decimal"},
	{Name: "settled by the flag", Content: "a;b\n1,234;1\n5,678;2\n", Options: raw.Options{Decimal: ","}, Want: "@order a:float64=1.234,5.678 b:int32=1,2"},
	{Name: "three decimals between commas", Content: "a,b\n1.234,1\n5.678,2\n", Want: "@order a:float64=1.234,5.678 b:int32=1,2"},
	{Name: "two marks in a column", Content: "a;b\n1.5;1\n2.5;2\n3,5;3\n", Error: "line 4, column 1 (a)"},
	{Name: "one column of decimal commas", Content: "a\n1,5\n2,25\n3\n", Want: "@order a:float64=1.5,2.25,3"},
	{Name: "decimal commas without a header", Content: "1,5;2,5\n3,5;4,5\n", Want: "@order column_1:float64=1.5,3.5 column_2:float64=2.5,4.5"},
	{Name: "units in names", Content: "v (km/h),Temp (C),Price (A)\n1,2,3\n", Want: "@order v (km/h)[km/h]:int32=1 Temp (C)[°C]:int32=2 Price (A):int32=3"},
	{Name: "units in a row", Content: "date,v,t\n,m/s,\xb0C\n2020-01-01,1,2\n2020-01-02,3,4\n", Want: "2020-01-01 @1d v[m/s]:int32=1,3 t[°C]:int32=2,4", Options: raw.Options{Encoding: "windows-1252"}},
	{Name: "units in cells", Content: "a,b,c\n5%,$1.50,3 kg\n6%,-$2,4 kg\n", Want: "@order a[%]:int32=5,6 b[$]:float64=1.5,-2 c[kg]:int32=3,4"},
	{Name: "two units in a column", Content: "a,b\n3 kg,1\n4 kg,1\n5 lb,1\n", Error: `"5 lb" is text among numbers in kg`},
	{Name: "Campbell logger", Content: "\"TOA5\",\"Mast\",\"CR1000\",\"1\",\"Std\",\"x.CR1\",\"2\",\"T1\"\n\"TIMESTAMP\",\"RECORD\",\"Wind\"\n\"TS\",\"RN\",\"m/s\"\n\"\",\"\",\"Avg\"\n" +
		"\"2020-01-01 00:00:00\",0,1.5\n\"2020-01-01 00:10:00\",1,\"NAN\"\n\"2020-01-01 00:20:00\",2,2\n\"2020-01-01 00:30:00\",3,2\n",
		Want: "2020-01-01 @10min Wind[m/s]:float64=1.5,_,2,2"},
	{Name: "a named encoding", Content: "\xf2\xe5\xec\xef\n1\n", Options: raw.Options{Encoding: "cp1251"}, Want: "@order темп:int32=1"},
	{Name: "quotes and line ends in text", Content: "n,say\r\n1,\"a,\"\"b\"\"\r\nc\"\r\n2,5\" pipe\r\n3,\"x \\\"y\\\"\"\r\n", Want: "@order n:int32=1,2,3 say:enum=a,\"b\"\nc,5\" pipe,x \"y\""},
	{Name: "lines are counted inside quotes", Content: "n,say\n1,\"a\nb\"\nx,c\n3,d\n4,e\n", Error: "line 4, column 1"},
	{Name: "a quote among integers", Content: "a,b\n1,\"2\n3,4\n5,6\n7,8\n", Error: "line 2: a quote opens a cell"},
	{Name: "a quote without end", Content: "n,say\n1,a\n2,\"b\n3,c\n", Error: "line 3: a quote opens a cell and is never closed"},
	{Name: "accents typed in two ways", Content: "n,town\n1,Ume\u00e5\n2,Umea\u030a\n", Want: "@order n:int32=1,2 town:enum=Umeå,Umeå"},
	{Name: "numbered columns of pandas", Content: "0,1\n0.5,1.5\n2.5,3.5\n", Want: "@order 0:float64=0.5,2.5 1:float64=1.5,3.5"},
	{Name: "numbers as names", Content: ",773869,767541\n2012-03-01,64.4,67.6\n2012-03-02,62.7,68.6\n", Want: "2012-03-01 @1d 773869:float64=64.4,62.7 767541:float64=67.6,68.6"},
	{Name: "no header", Content: "0,1\n1,5\n2,7\n", Want: "@order column_1:int32=0,1,2 column_2:int32=1,5,7", Note: "no header"},
	{Name: "row names and an empty last column", Content: "date,a,b\n1,2020-01-01,5,\n2,2020-01-02,6,\n", Want: "2020-01-01 @1d a:int32=5,6 b:float64=_,_"},
	{Name: "decimal commas between commas", Content: "date,a\n2020-01-01,1,5\n2020-01-02,2,5\n", Error: "line 2 has 3 cells"},
	{Name: "an empty line in one column", Content: "a\n1\n\n3\n", Want: "@order a:int32=1,3", Note: "first line 3; if a value is missing there"},
	{Name: "rows between stray quotes", Content: "date,a,say\n2020-01-01,1,\"x\n2020-01-02,2,y\"\n2020-01-03,3,z\n",
		Want: "2020-01-01 @2d a:int32=1,3 say:enum=x\n2020-01-02,2,y,z", Note: "stray quote"},
	{Name: "an abbreviation that is no unit", Content: "CO(GT),Sales (PA)\n1,2\n", Want: "@order CO(GT):int32=1 Sales (PA):int32=2"},
	{Name: "compressed under a plain name", Content: "\x1f\x8b\x08\x00abc,1\n", Error: "add .gz to its name"},
	{Name: "noise", Content: "a,\x01\x02\x03\x04\x05\x06\n\x07\x08\x0e\x0f\x10,1\n", Error: "not text"},
	{Name: "a web page", Content: "\n<!DOCTYPE html>\n<p>404,1</p>\n", Error: "a web page"},
	{Name: "prose", Content: "Dear reader,\nthis is no table\nat all.\n", Error: "no column holds numbers or times"},
	{Name: "only a header", Content: "date,a\n", Error: "no rows of data"},
	{Name: "empty", Content: "\n", Error: "the file is empty"},
	{Name: "an unknown column", Content: clean, Options: raw.Options{Time: "when"}, Error: `--time: there is no column "when"; the columns are date, temp, n`},
}

func TestResavingsReadAlike(t *testing.T) { tabletest.Run(t, text, resavings()) }

func TestCells(t *testing.T) { tabletest.Run(t, text, cellCases) }

func FuzzDelimited(f *testing.F) {
	tabletest.Fuzz(f, text, resavings(), cellCases, timeCases, shapeCases, orderCases, exportCases, codeCases, clockCases, adviceCases)
}
