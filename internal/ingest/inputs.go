package ingest

import (
	"context"
	"fmt"
	"strings"

	"github.com/timeloom/timeloom/timef"
)

// findInputs returns the files to import, and loads those that --join, --tasks and --events name.
func (im *importer) findInputs(ctx context.Context, arguments []string) ([]*input, error) {
	taken := map[string]bool{}
	side := func(flag string, arguments ...string) ([]*input, error) {
		found, err := expand(ctx, arguments, im.scratch, &im.notes)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		for _, in := range found {
			if in.err == nil {
				in.detect(im.formats)
			}
		}
		found = leaveOutStrays(found, &im.notes)
		for _, in := range found {
			taken[im.paths.absolute(in.file.Path)] = true
		}
		return found, nil
	}
	joins, err := side("--join", im.Join...)
	if err != nil {
		return nil, err
	}
	tasks, err := side("--tasks", im.Tasks...)
	if err != nil {
		return nil, err
	}
	events := make([][]*input, len(im.Events))
	for i, flag := range im.Events {
		_, files, _ := strings.Cut(flag, "=")
		if events[i], err = side("--events", files); err != nil {
			return nil, err
		}
	}
	found, err := expand(ctx, arguments, im.scratch, &im.notes)
	if err != nil {
		return nil, err
	}
	inputs, err := choose(ctx, found, taken, im.formats, &im.notes)
	if err != nil {
		return nil, err
	}
	im.folder, im.flat = commonFolder(inputs, im.paths)
	im.oneFile = len(inputs) == 1
	if err := im.loadSideFiles(ctx, inputs, joins, tasks, events); err != nil {
		return nil, timef.Errorf(timef.ErrInvalid, "%w", err)
	}
	return inputs, nil
}

func (im *importer) loadSideFiles(ctx context.Context, inputs, joins, tasks []*input, events [][]*input) error {
	for _, in := range joins {
		table, err := im.loadTable(ctx, in.file, true)
		if err != nil {
			return fmt.Errorf("%s: %w", in.file.Name, withoutPath(err))
		}
		im.joins = append(im.joins, table)
		im.addNotes(in.file, in.file.Name)
	}
	for _, in := range tasks {
		table, err := im.loadTasks(ctx, in.file)
		if err != nil {
			return fmt.Errorf("%s: %w", in.file.Name, withoutPath(err))
		}
		im.tasks = append(im.tasks, table)
		im.addNotes(in.file, in.file.Name)
	}
	if len(events) == 0 {
		return nil
	}
	stems := map[string]bool{}
	for _, in := range inputs {
		stems[in.file.Stem()] = true
	}
	for i, files := range events {
		name, _, _ := strings.Cut(im.Events[i], "=")
		source, err := im.loadEvents(ctx, name, files, stems)
		if err != nil {
			return err
		}
		im.events = append(im.events, source)
	}
	return nil
}
