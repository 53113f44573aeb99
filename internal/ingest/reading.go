package ingest

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/progress"
)

const (
	// aheadBytes is how much of a file's records may wait for the writer.
	aheadBytes = 8 << 20
	// aheadRecords bounds their number.
	aheadRecords = 64
	// maxReaders bounds memory on large machines. One writer cannot keep up with more.
	maxReaders = 8
)

// reading is one input on its way from a reader to the writer.
type reading struct {
	*input
	records chan *prepared
	room    *semaphore.Weighted
	meter   *meter
	// failure is set before records is closed. If skippable, no record came before it.
	failure   error
	skippable bool
}

// readAll reads files in parallel and writes them in order, each while it is still being read.
// It empties the list.
func (im *importer) readAll(ctx context.Context, inputs *fileList) error {
	files, err := spool(inputs)
	if err != nil {
		return err
	}
	defer files.file.Close()
	task := progress.Start(ctx, "importing", files.size, progress.Bytes)
	defer task.Done()
	ctx, cancel := context.WithCancel(ctx)
	readers := min(im.Threads, maxReaders)
	ordered, work := make(chan *reading, 2*readers), make(chan *reading)
	var running sync.WaitGroup
	var spoolErr error
	defer func() {
		cancel()
		running.Wait()
		for r := range ordered {
			r.file.Close()
		}
	}()
	running.Go(func() {
		defer close(ordered)
		defer close(work)
		spoolErr = files.each(func(in *input) bool {
			r := &reading{
				input: in, records: make(chan *prepared, aheadRecords), room: semaphore.NewWeighted(aheadBytes),
				meter: &meter{task: task, size: in.size},
			}
			select {
			case ordered <- r:
				work <- r
				return true
			case <-ctx.Done():
				return false
			}
		})
	})
	for range readers {
		running.Go(func() {
			for r := range work {
				r.failure = im.read(ctx, r)
				close(r.records)
			}
		})
	}
	for r := range ordered {
		err := im.writeFile(ctx, r)
		if err != nil {
			cancel()
			for range r.records { // The reader must be done with the file before it is closed.
			}
		}
		if err = errors.Join(err, r.file.Close()); err != nil {
			return err
		}
		r.meter.finish()
	}
	return cmp.Or(ctx.Err(), spoolErr)
}

func (im *importer) read(ctx context.Context, r *reading) error {
	r.file.Progress = r.meter.addRead
	send := func(p *prepared) error {
		if err := r.room.Acquire(ctx, p.cost); err != nil {
			return err
		}
		select {
		case r.records <- p:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if !im.SkipBad {
		return im.readRecords(ctx, r.input, send)
	}
	// A written record cannot be taken back, so none is sent before the whole file has proved sound.
	var held []*prepared
	cost := int64(0)
	err := im.readRecords(ctx, r.input, func(p *prepared) error {
		if cost += p.cost; cost <= aheadBytes {
			held = append(held, p)
		}
		return nil
	})
	switch {
	case err != nil:
		r.skippable = true
		return err
	case cost > aheadBytes:
		if err := r.file.Close(); err != nil {
			return err
		}
		return im.readRecords(ctx, r.input, send)
	}
	for _, p := range held {
		if err := send(p); err != nil {
			return err
		}
	}
	return nil
}

func (im *importer) readRecords(ctx context.Context, in *input, use func(*prepared) error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case in.err != nil:
		return in.err
	case in.format == nil && in.size == 0:
		return errors.New("the file is empty")
	case in.format == nil:
		return cmp.Or(in.foreign, errUnknownFormat)
	}
	im.noteIdleFlags(in)
	named, err := im.nameFields(in.file)
	if err != nil {
		return err
	}
	return in.format.Read(ctx, in.file, im.forFormats(), func(record *raw.Record) error {
		if len(record.Channels) == 0 {
			in.file.Notef("a file without signals is left out; if it holds events, give it to --events")
			return nil
		}
		nameChannels(record.Channels, in.file)
		if im.dropChannels(in, record); len(record.Channels) == 0 {
			in.file.Notef("records whose every channel is dropped are left out (--drop)")
			return nil
		}
		p, err := im.prepare(ctx, in, record, named)
		if err != nil {
			return err
		}
		return use(p)
	})
}
