package ingest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/timef"
)

// findInputs returns the files to import, and loads those that --join, --tasks and --events name.
func (im *importer) findInputs(ctx context.Context, arguments []string) (*fileList, error) {
	side, err := im.findSideFiles(ctx)
	if err != nil {
		return nil, err
	}
	inputs, err := im.expand(ctx, arguments)
	if err != nil {
		return nil, err
	}
	taken := pathSet{}
	for _, in := range slices.Concat(side.joins, side.tasks, slices.Concat(side.events...)) {
		taken.add(im.paths.absolute(in.file.Path))
	}
	if err := im.choose(ctx, inputs, taken); err != nil {
		return nil, err
	}
	im.folder, im.flat = commonFolder(inputs, im.paths)
	im.oneFile = inputs.len() == 1
	stems := map[string]bool{}
	if len(im.Events) > 0 {
		for in := range inputs.all() {
			stems[in.file.Stem()] = true
		}
	}
	return inputs, im.loadSideFiles(ctx, side, stems)
}

// sideFiles are the files of --join, --tasks and of each --events.
type sideFiles struct {
	joins, tasks []*input
	events       [][]*input
}

func (im *importer) findSideFiles(ctx context.Context) (side sideFiles, err error) {
	find := func(flag string, arguments ...string) ([]*input, error) {
		found, err := im.expand(ctx, arguments)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		for i := range found.len() {
			if in := found.at(i); in.err == nil {
				in.detect(im.formats)
				found.set(i, in)
			}
		}
		leaveOutStrays(found, &im.notes)
		return slices.Collect(found.all()), nil
	}
	if side.joins, err = find("--join", im.Join...); err != nil {
		return side, err
	}
	if side.tasks, err = find("--tasks", im.Tasks...); err != nil {
		return side, err
	}
	side.events = make([][]*input, len(im.Events))
	for i, flag := range im.Events {
		_, files, _ := strings.Cut(flag, "=")
		if side.events[i], err = find("--events", files); err != nil {
			return side, err
		}
	}
	return side, nil
}

// loadSideFiles reads the tables and pairs the files of events. Stems holds those of the records' own files.
func (im *importer) loadSideFiles(ctx context.Context, side sideFiles, stems map[string]bool) error {
	for _, in := range side.joins {
		table, err := im.loadTable(ctx, in.file, true)
		if err != nil {
			return timef.Errorf(timef.ErrInvalid, "%s: %w", in.file.Name, withoutPath(err))
		}
		im.joins = append(im.joins, table)
		im.addNotes(in.file, in.file.Name)
	}
	for _, in := range side.tasks {
		table, err := im.loadTasks(ctx, in.file)
		if err != nil {
			return timef.Errorf(timef.ErrInvalid, "%s: %w", in.file.Name, withoutPath(err))
		}
		im.tasks = append(im.tasks, table)
		im.addNotes(in.file, in.file.Name)
	}
	for i, files := range side.events {
		name, _, _ := strings.Cut(im.Events[i], "=")
		source, err := im.loadEvents(ctx, name, files, stems)
		if err != nil {
			return timef.Errorf(timef.ErrInvalid, "%w", err)
		}
		im.events = append(im.events, source)
	}
	return nil
}
