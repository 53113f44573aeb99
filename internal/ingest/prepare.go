package ingest

import (
	"context"
	"fmt"
	"strconv"

	"github.com/timeloom/timeloom/internal/ingest/facts"
	"github.com/timeloom/timeloom/internal/ingest/frames"
	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/stats"
	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

// loadedBytes is the size up to which a record's values are decoded by its reader, in parallel with other files.
const loadedBytes = 4 << 20

// prepared is a record that has all its fields and events, and cannot fail any more.
type prepared struct {
	*facts.Record
	file *raw.File
	// stats is nil if the values are left to be read as they are written.
	stats []stats.Stats
	// steps is the sum over the channels, and cost the bytes that the record may hold.
	steps, cost int64
}

// describeFile tells a file its fields, which the flags of a table can name as columns. It returns those of its name.
func (im *importer) describeFile(f *raw.File) (named []raw.Field, err error) {
	if named, err = im.sources.NameFields(f); err == nil {
		f.Fields = im.sources.FileFields(f, im.root.Below(f), named)
	}
	return named, err
}

// prepare returns nil for a record that has no channel left.
func (im *importer) prepare(ctx context.Context, f *raw.File, record *raw.Record, folder string, named []raw.Field) (*prepared, error) {
	if err := im.takeTriggers(ctx, f, record); err != nil {
		return nil, err
	}
	if len(record.Channels) == 0 {
		f.Notef("records whose every channel is dropped are left out (--drop)")
		return nil, nil
	}
	p := &prepared{Record: &facts.Record{Record: record}, file: f}
	if err := im.sources.Complete(p.Record, f, folder, named); err != nil {
		return nil, err
	}
	if im.mayContinue(record) { // Its events count from a start that is not known yet.
		return p, nil
	}
	if err := im.sources.PairEventsAndTasks(ctx, p.Record, f); err != nil {
		return nil, err
	}
	return p, p.load(ctx)
}

// nameChannels gives every channel a name of its own.
func nameChannels(channels []raw.Channel, f *raw.File) {
	names := make(map[string]bool, len(channels))
	var unnamed []int
	for i, c := range channels {
		if c.Name == "" || names[c.Name] {
			unnamed = append(unnamed, i)
		}
		names[c.Name] = true
	}
	for _, i := range unnamed {
		c := &channels[i]
		name := "channel_" + strconv.Itoa(i)
		if c.Name != "" {
			name = c.Name
		}
		name = raw.UnusedName(name, func(name string) bool { return names[name] })
		if c.Name != "" {
			f.Notef("a second channel named %q is stored as %q", c.Name, name)
		}
		c.Name, names[name] = name, true
	}
}

// load decodes and measures the values of a small record.
func (p *prepared) load(ctx context.Context) error {
	const overhead, textBytes = 256, 32
	size := int64(overhead * (len(p.Fields) + len(p.Events) + len(p.Channels)))
	for _, c := range p.Channels {
		if c.Values.Len() == 0 {
			return fmt.Errorf("channel %q has no values, and TimeF cannot store an empty one", c.Name)
		}
		if err := c.Axis.Validate(c.Values.Len()); err != nil {
			return fmt.Errorf("channel %q: %w", c.Name, err)
		}
		width := int64(c.DType.Tensor().Size())
		if width == 0 {
			width = textBytes
		}
		p.steps, size = p.steps+c.Values.Len(), size+width*c.Values.Len()
	}
	if p.cost = min(size, aheadBytes); size > loadedBytes {
		return nil
	}
	return p.decode(ctx, size)
}

// decode replaces the values by ones in memory. A recording, of which a file has one, gets memory that the next file
// will use again.
func (p *prepared) decode(ctx context.Context, size int64) error {
	const alignment = 8
	var memory []byte
	p.stats = make([]stats.Stats, len(p.Channels))
	for i, c := range p.Channels {
		var values *tensor.Tensor
		var err error
		if levels, ok := c.Values.(*frames.Digital); ok {
			if memory == nil {
				memory = p.file.Borrow(int(size))
			}
			n := int(levels.Len()) * c.DType.Tensor().Size()
			values, err = levels.ReadInto(memory[:n])
			memory = memory[n+n%alignment:] // The size has room to spare for each channel.
		} else {
			values, err = c.Values.Read(ctx, 0, c.Values.Len())
		}
		if err != nil {
			return err
		}
		p.Channels[i].Values, p.stats[i] = timef.ValuesOf(values), stats.Of(values)
	}
	return nil
}
