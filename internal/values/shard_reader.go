package values

import (
	"context"
	"errors"
	"fmt"

	"github.com/timeloom/timeloom/internal/values/block"
	"github.com/timeloom/timeloom/internal/values/parquet"
)

// column is one of the columns that are read from shards and payload files.
type column uint8

const (
	valuesColumn column = iota
	chunkOffsetsColumn
	textColumn
	textsColumn
	offsetsColumn
	columnCount
)

var columnNames = [columnCount]string{"values", "time_offsets_us", "text", "texts", "time_offsets"}

// shard is a Parquet file whose footer was read and whose checksum is in order.
type shard struct {
	file   *listedFile
	footer *parquet.Footer
	groups [][columnCount]slot[pageTable]
}

// pageTable is one column of a row group.
type pageTable struct {
	*parquet.Chunk
	dictionary slot[block.Dictionary]
	pages      []slot[block.Block]
}

// tableEntryBytes is about what a table takes for each page or chunk that it locates.
const tableEntryBytes = 64

func (r *Reader) openShard(ctx context.Context, src *source) (*shard, error) {
	if found := src.shard.get(); found != nil {
		return found, nil
	}
	return src.shard.load(r.indexes, func() (*shard, int, error) {
		file, err := r.file(ctx, &src.Location, src.Path)
		if err != nil {
			return nil, 0, src.blame(err)
		}
		footer, err := parquet.ReadFooter(ctx, file)
		if err == nil {
			err = file.check(ctx, footer.Sealed)
		}
		if err != nil {
			return nil, 0, src.blame(err)
		}
		opened := &shard{file: file, footer: footer, groups: make([][columnCount]slot[pageTable], footer.Groups())}
		return opened, footer.Size() + footer.Groups()*int(columnCount)*tableEntryBytes, nil
	})
}

func (r *Reader) pageTable(ctx context.Context, s *shard, group int64, column column) (*pageTable, error) {
	if group < 0 || group >= int64(len(s.groups)) {
		return nil, fmt.Errorf("the file has %d row groups", len(s.groups))
	}
	at := &s.groups[group][column]
	if found := at.get(); found != nil {
		return found, nil
	}
	return at.load(r.indexes, func() (*pageTable, int, error) {
		chunk, err := s.footer.ReadChunk(ctx, s.file, int(group), columnNames[column])
		if err != nil {
			return nil, 0, err
		}
		return &pageTable{Chunk: chunk, pages: make([]slot[block.Block], chunk.Parts())}, (4 + chunk.Parts()) * tableEntryBytes, nil
	})
}

func (d *Decoder) dictionary(ctx context.Context, s *shard, table *pageTable) (*block.Dictionary, error) {
	if found := table.dictionary.get(); found != nil || !table.HasDictionary() {
		return found, nil
	}
	d.lastPage.of = nil // its memory is needed
	return table.dictionary.load(d.reader.indexes, func() (*block.Dictionary, int, error) {
		dictionary, err := d.parquet.Dictionary(ctx, s.file, table.Chunk)
		if err != nil {
			return nil, 0, err
		}
		return dictionary, tableEntryBytes + dictionary.Size(), nil
	})
}

// cell is the elements [start, end) of a page, which make up one row of a column.
type cell struct {
	page       *block.Block
	dictionary *block.Dictionary
	start, end int
}

func (d *Decoder) cell(ctx context.Context, s *shard, column column, group, row int64) (found cell, err error) {
	table, err := d.reader.pageTable(ctx, s, group, column)
	if err != nil {
		return found, err
	}
	part, position, err := table.Locate(row)
	if err != nil {
		return found, err
	}
	if found.dictionary, err = d.dictionary(ctx, s, table); err != nil {
		return found, err
	}
	found.page, err = d.cachedBlock(&table.pages[part], &d.lastPage, !s.footer.Sealed, func() (*block.Block, error) {
		return d.parquet.Part(ctx, s.file, table.Chunk, part, found.dictionary)
	})
	if err != nil {
		return found, err
	}
	if found.page.IsNullRow(position) {
		return found, fmt.Errorf("column %q is null there", columnNames[column])
	}
	found.start, found.end = found.page.Row(position)
	return found, nil
}

// shardSpan puts n steps of a chunk, from offset on, in d.span.
func (d *Decoder) shardSpan(ctx context.Context, src *source, column column, chunk *Chunk, offset, n int64) error {
	s, err := d.reader.openShard(ctx, src)
	if err != nil {
		return err
	}
	found, err := d.cell(ctx, s, column, chunk.Major, int64(chunk.Minor))
	if err != nil {
		return err
	}
	if int64(found.end-found.start) != chunk.Len {
		return fmt.Errorf("the chunk has %d values, and %d are listed", found.end-found.start, chunk.Len)
	}
	d.span = found.page.Span(found.start+int(offset), found.start+int(offset+n), found.dictionary)
	return nil
}

// fileRow puts a whole cell in d.span. Its row counts from the start of the file.
func (d *Decoder) fileRow(ctx context.Context, src *source, column column, row int64) error {
	s, err := d.reader.openShard(ctx, src)
	if err != nil {
		return err
	}
	group := 0
	for ; group < len(s.groups) && row >= s.footer.Rows(group); group++ {
		row -= s.footer.Rows(group)
	}
	if group == len(s.groups) {
		return errors.New("the file has fewer rows")
	}
	found, err := d.cell(ctx, s, column, int64(group), row)
	if err != nil {
		return err
	}
	d.span = found.page.Span(found.start, found.end, found.dictionary)
	return nil
}
