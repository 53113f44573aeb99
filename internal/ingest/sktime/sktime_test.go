package sktime

import (
	"testing"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/table/tabletest"
)

const (
	plain = "% a toy\n@problemName Toy\n@timeStamps false\n@classLabel true Up Down\n@data\n"
	timed = "@problemName Toy\n@timeStamps True\n@classLabel true 1 2\n@data\n"
)

var cases = []tabletest.Case{
	{Name: "unequal channels", File: "Toy_TRAIN.ts", Content: plain + "1,?,3:4,NaN,6:Up\n7:8,9:down\n",
		Want: "split=train label=Up @order dim_0:float64=1,_,3 dim_1:float64=4,_,6 || split=train label=Down @order dim_0:float64=7 @order dim_1:float64=8,9"},
	{Name: "a rate", Content: plain + "1,2:Up", Options: raw.Options{Freq: "10Hz"}, Want: "label=Up @100ms dim_0:float64=1,2"},
	{Name: "regression", Content: "@targetlabel true\n@data\n1,2:0.25\n", Want: "label=0.25 @order dim_0:float64=1,2"},
	{Name: "no labels", Content: "@classLabel false\n@data\n1,2:3,4\n", Want: "@order dim_0:float64=1,2 dim_1:float64=3,4"},
	{Name: "stamps with colons", Content: timed + "(2007-01-01 00:01:00,1),(2007-01-01 00:02:00,2):(2007-01-01 00:00:00,3),(2007-01-01 00:00:07,?),(2007-01-01 00:00:09,5):2\n",
		Want: "label=2 2007-01-01 @1min+1 dim_0:float64=1,2 @(0,7s,9s) dim_1:float64=3,_,5"},
	{Name: "channels out of step", Content: timed + "(2007-01-01 00:00:00,1),(2007-01-01 00:01:00,2):(2007-01-01 00:01:30,4),(2007-01-01 00:00:30,3):1\n",
		Want: "label=1 2007-01-01 @1min dim_0:float64=1,2 @(30s,90s) dim_1:float64=3,4"},
	{Name: "a later case settles the layout", Content: timed + "(1/2/2007,1),(2/2/2007,2):1\n(13/2/2007,3):1\n", Want: "label=1 2007-02-01 @1d dim_0:float64=1,2 || label=1 2007-02-13 @(0) dim_0:float64=3"},
	{Name: "numbered steps", Content: timed + "(0,1),(1,2),(5,3):1\n", Want: "label=1 @order dim_0:float64=1,2,_,_,_,3", Note: "3 step numbers without a row"},
	{Name: "no pairs", Content: timed + "1,2:1\n", Error: "line 5"},
	{Name: "an unknown class", Content: plain + "1,2:Left\n", Error: `line 6: the label "Left" is not among those of @classLabel (Up Down)`},
	{Name: "a channel short", Content: plain + "1:2:Up\n1:Up\n", Error: "line 7: the case has 1 channel, but the file has 2"},
	{Name: "cut before the label", Content: plain + "1,2:Up\n1,", Error: "line 7: the case has no label"},
	{Name: "cut without labels", Content: "@equalLength true\n@seriesLength 3\n@data\n1,2,3\n1,2", Error: "ends after 2 of the 3 values"},
	{Name: "a wrong length in the header", Content: "@equalLength true\n@seriesLength 3\n@data\n1,2\n", Want: "@order dim_0:float64=1,2", Note: "not all series have 3 values"},
	{Name: "text among numbers", Content: plain + "1:2,x:Up\n", Error: `line 6: dim_1: value 2: "x"`},
}

func TestRead(t *testing.T) { tabletest.Run(t, Format{}, cases) }

func FuzzRead(f *testing.F) { tabletest.Fuzz(f, Format{}, cases) }
