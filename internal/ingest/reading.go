package ingest

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/timeloom/timeloom/internal/ingest/find"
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
	*find.Input
	records chan *prepared
	room    *semaphore.Weighted
	meter   *meter
	// failure is set before records is closed. If skippable, no record came before it.
	failure   error
	skippable bool
}

// readAll reads files in parallel and writes them in order, each while it is still being read.
// It empties the list.
func (im *importer) readAll(ctx context.Context, inputs *find.List) error {
	files, err := inputs.Spool()
	if err != nil {
		return err
	}
	defer files.Close()
	defer im.joined.close()
	task := progress.Start(ctx, "importing", files.Size, progress.Bytes)
	defer task.Done()
	ctx, cancel := context.WithCancel(ctx)
	readers := min(im.Threads, maxReaders)
	// A sole reader does not run ahead, so that the writer finds its values in the processor's cache.
	ordered, work := make(chan *reading, min(2*readers, 4*(readers-1))), make(chan *reading)
	var running sync.WaitGroup
	var spoolErr error
	defer func() {
		cancel()
		running.Wait()
		for r := range ordered {
			r.File.Close()
		}
	}()
	running.Go(func() {
		defer close(ordered)
		defer close(work)
		spoolErr = files.Each(func(in *find.Input) bool {
			r := &reading{
				Input: in, records: make(chan *prepared, aheadRecords), room: semaphore.NewWeighted(aheadBytes),
				meter: &meter{task: task, size: in.Size},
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
		if im.adder == nil || !im.adder.open[r.File] {
			err = errors.Join(err, r.File.Close())
		}
		if err != nil {
			return err
		}
		r.meter.finish()
	}
	return cmp.Or(ctx.Err(), spoolErr)
}

func (im *importer) read(ctx context.Context, r *reading) error {
	r.File.Progress = r.meter.addRead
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
	if im.joined.startsWith(r.Input) {
		return im.readJoined(ctx, r, send)
	}
	if !im.SkipBad {
		return im.readRecords(ctx, r.Input, send)
	}
	// A written record cannot be taken back, so none is sent before the whole file has proved sound.
	var held []*prepared
	cost := int64(0)
	err := im.readRecords(ctx, r.Input, func(p *prepared) error {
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
		if err := r.File.Close(); err != nil {
			return err
		}
		return im.readRecords(ctx, r.Input, send)
	}
	for _, p := range held {
		if err := send(p); err != nil {
			return err
		}
	}
	return nil
}

func (im *importer) readRecords(ctx context.Context, in *find.Input, use func(*prepared) error) error {
	if err := cmp.Or(ctx.Err(), in.Fault()); err != nil {
		return err
	}
	defer im.noteForeignFlags(in)
	named, err := im.describeFile(in.File)
	if err != nil {
		return err
	}
	return in.Format.Read(ctx, in.File, im.forFormats(), func(record *raw.Record) error {
		if len(record.Channels) == 0 {
			in.File.Notef("a file without signals is left out; if it holds events, give it to --events")
			return nil
		}
		nameChannels(record.Channels, in.File)
		im.applyToChannels(in, record)
		p, err := im.prepare(ctx, in.File, record, im.root.Below(in.File), named)
		if p == nil || err != nil {
			return err
		}
		return use(p)
	})
}
