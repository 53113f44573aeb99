package ingest

import (
	"github.com/timeloom/timeloom/internal/ingest/exported"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/sktime"
	"github.com/timeloom/timeloom/internal/ingest/tablefile"
	"github.com/timeloom/timeloom/internal/ingest/tsf"
)

// tableFormats are the formats of tables and of the archives that hold a series on each line.
var tableFormats = append([]raw.Format{exported.Format{}, tsf.Format{}, sktime.Format{}}, tablefile.Formats()...)
