package external

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/columnar"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/table"
	"github.com/timeloom/timeloom/internal/ingest/tablefile"
)

// NetCDF is a format of tables, so that its files continue each other as tables do.
var NetCDF = tablefile.New(netCDF.name, netCDF.Detect, netCDFSource)

func netCDFSource(ctx context.Context, f *raw.File, opts *raw.Options) (*table.Source, error) {
	// A table is opened several times, and converted once.
	path, answer := f.KeptPath(), &reply{}
	encoded, err := os.ReadFile(path + ".json")
	if err == nil {
		err = json.Unmarshal(encoded, answer)
	} else if answer, err = netCDF.convert(ctx, f, opts, path); err == nil {
		encoded, _ = json.Marshal(answer) // It came as JSON.
		err = os.WriteFile(path+".json", encoded, 0o600)
	}
	if err != nil {
		return nil, err
	}
	answer.tell(f)
	converted, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f.Own(converted)
	source, err := tableIn(ctx, f, opts, converted)
	if err == nil {
		source.Time, source.Series = answer.Table.Time, strings.Join(answer.Table.Series, ",")
	}
	return source, err
}

func tableIn(ctx context.Context, f *raw.File, opts *raw.Options, converted *os.File) (*table.Source, error) {
	info, err := converted.Stat()
	if err != nil {
		return nil, err
	}
	return columnar.Converted(ctx, f, opts, io.NewSectionReader(converted, 0, info.Size()))
}
