package web

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"
)

// row is one row of a query's result. Its columns are BIGINT or VARCHAR, and null reads as zero.
type row struct {
	batch *array.TableReader
	at    int
}

func (r row) number(column int) int64 {
	if values := r.batch.RecordBatch().Column(column); values.IsValid(r.at) {
		return values.(*array.Int64).Value(r.at)
	}
	return 0
}

func (r row) text(column int) string {
	if values := r.batch.RecordBatch().Column(column); values.IsValid(r.at) {
		return values.ValueStr(r.at)
	}
	return ""
}

func (s *server) eachRow(ctx context.Context, query string, use func(row)) error {
	table, err := s.dataset.SQL(ctx, query)
	if err != nil {
		return err
	}
	defer table.Release()
	batches := array.NewTableReader(table, 0)
	defer batches.Release()
	for batches.Next() {
		for at := range int(batches.RecordBatch().NumRows()) {
			use(row{batches, at})
		}
	}
	return batches.Err()
}
