package fabric

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/timeloom/timeloom/internal/progress"
	"github.com/timeloom/timeloom/internal/target"
)

// A section is a node of the top level.
type section struct {
	titles []string // the preferred one first, then translations
	slots  []run    // ascending
}

// A cut is a volume that is planned.
type cut struct {
	name     string
	headings []string
	sections []int
}

// label is the value of the volume key.
func (c cut) label() string {
	if joined := oneLine(strings.Join(c.headings, "-")); joined != c.name {
		return c.name + ":" + joined
	}
	return c.name
}

// titleFeatures returns the features with headings of the top level. Like Text-Fabric, it prefers English ones.
func (d *Dataset) titleFeatures() []string {
	features := d.textConfig().list(keySectionFeatures)
	if len(features) == 0 {
		return nil
	}
	names := slices.DeleteFunc(d.Features(), func(name string) bool {
		return name != features[0] && !strings.HasPrefix(name, features[0]+"@")
	})
	if i := slices.IndexFunc(names, func(name string) bool { return d.files[name].Meta["languageCode"] == "en" }); i > 0 {
		names[0], names[i] = names[i], names[0]
	}
	return names
}

// sections returns the top-level sections in canonical order, and their type. Together they hold every slot.
func (d *Dataset) sections(ctx context.Context) ([]section, string, error) {
	types := d.textConfig().list(keySectionTypes)
	if len(types) == 0 {
		return nil, "", fmt.Errorf("%s has no section levels to cut along; set @%s and @%s in %s.tf", d.Dir(), keySectionTypes, keySectionFeatures, otext)
	}
	nodes := d.inOrder(types[0])
	if len(nodes) == 0 {
		return nil, "", fmt.Errorf("%s has no nodes of its top section level, %q", d.Dir(), types[0])
	}
	sections := make([]section, len(nodes))
	for _, name := range d.titleFeatures() {
		f, err := d.Read(ctx, name)
		if err != nil {
			return nil, "", err
		}
		for i, p := range nodes {
			if title, ok := f.Value(int(p.node)); ok && !slices.Contains(sections[i].titles, title) {
				sections[i].titles = append(sections[i].titles, title)
			}
		}
	}
	for i, p := range nodes {
		for _, l := range p.slots {
			sections[i].slots = append(sections[i].slots, l.to)
		}
	}
	if count := adoptStrays(sections, d.maxSlot()); count > 0 {
		progress.Note(ctx, "%d slots lie in no %s; each goes with the %[2]s before it, or else the first", count, types[0])
	}
	return sections, types[0], nil
}

// An owned run is slots of a section or of a volume.
type owned struct {
	run
	owner int
}

func sortOwned(runs []owned) {
	slices.SortStableFunc(runs, func(a, b owned) int { return cmp.Compare(a.first, b.first) })
}

// adoptStrays gives the slots outside all sections to a neighbour, so that no text is lost, and counts them.
func adoptStrays(sections []section, maxSlot int32) (count int32) {
	var runs []owned
	for i, s := range sections {
		for _, slots := range s.slots {
			runs = append(runs, owned{slots, i})
		}
	}
	sortOwned(runs)
	var reach owned // the run that ends last so far
	for _, next := range append(runs, owned{run: run{maxSlot + 1, maxSlot + 1}}) {
		if stray := (run{reach.last + 1, next.first - 1}); stray.size() > 0 {
			sections[reach.owner].slots = append(sections[reach.owner].slots, stray)
			count += stray.size()
		}
		if next.last > reach.last {
			reach = next
		}
	}
	for _, s := range sections {
		slices.SortFunc(s.slots, func(a, b run) int { return cmp.Compare(a.first, b.first) })
	}
	return count
}

// planCuts finds the sections of each volume, and checks the names.
func planCuts(ctx context.Context, sections []section, level string, opts *ExtractOptions) (cuts []cut, err error) {
	if len(opts.Volumes) == 0 {
		cuts = cutPerSection(ctx, sections, level, opts.ByNumber)
	} else if cuts, err = requestedCuts(ctx, sections, level, opts); err != nil {
		return nil, err
	}
	names := make([]string, len(cuts))
	for i, c := range cuts {
		names[i] = c.name
	}
	if err := target.CheckNames(names); err != nil {
		return nil, fmt.Errorf("%w; name the volumes with --volume NAME=HEADINGS, or number them with --by-number", err)
	}
	return cuts, nil
}

func cutPerSection(ctx context.Context, sections []section, level string, byNumber bool) []cut {
	cuts := make([]cut, len(sections))
	uses := map[string]int{}
	for i, s := range sections {
		heading := strconv.Itoa(i + 1)
		if !byNumber && len(s.titles) > 0 {
			heading = s.titles[0]
		} else if !byNumber {
			progress.Note(ctx, "%s number %d has no title, and is named by its number", level, i+1)
		}
		cuts[i] = cut{name: heading, headings: []string{heading}, sections: []int{i}}
		if uses[heading]++; uses[heading] > 1 {
			cuts[i].name = fmt.Sprintf("%s~%d", heading, uses[heading])
			progress.Note(ctx, "%s number %d has the title of an earlier one, and is named %q", level, i+1, cuts[i].name)
		}
	}
	return cuts
}

func requestedCuts(ctx context.Context, sections []section, level string, opts *ExtractOptions) ([]cut, error) {
	byHeading, known := indexHeadings(sections, opts.ByNumber)
	takenBy := map[int]string{}
	var cuts []cut
	for _, spec := range opts.Volumes {
		c := cut{name: cmp.Or(spec.Name, strings.Join(spec.Headings, "-")), headings: spec.Headings}
		if len(spec.Headings) == 0 {
			return nil, fmt.Errorf("volume %q has no headings", c.name)
		}
		for _, heading := range spec.Headings {
			found := byHeading[heading]
			if len(found) == 0 {
				return nil, fmt.Errorf("volume %q: no %s has the heading %q; the headings are %s", c.name, level, heading, listed(known))
			}
			if len(found) > 1 {
				progress.Note(ctx, "%d sections have the title %q, and all go to volume %q; --by-number tells them apart", len(found), heading, c.name)
			}
			for _, i := range found {
				if other, taken := takenBy[i]; taken && other == c.name {
					return nil, fmt.Errorf("volume %q has the heading %q twice", c.name, heading)
				} else if taken {
					return nil, fmt.Errorf("volumes %q and %q overlap: both have the %s with the heading %q", other, c.name, level, heading)
				}
				takenBy[i] = c.name
			}
			c.sections = append(c.sections, found...)
		}
		cuts = append(cuts, c)
	}
	return cuts, nil
}

// indexHeadings finds sections by heading. A translation counts only where it is no section's preferred title.
func indexHeadings(sections []section, byNumber bool) (byHeading map[string][]int, preferred []string) {
	byHeading = map[string][]int{}
	translated := map[string][]int{}
	for i, s := range sections {
		titles := s.titles
		if byNumber {
			titles = []string{strconv.Itoa(i + 1)}
		}
		for rank, title := range titles {
			if rank == 0 {
				byHeading[title] = append(byHeading[title], i)
				preferred = append(preferred, title)
			} else {
				translated[title] = append(translated[title], i)
			}
		}
	}
	for title, found := range translated {
		if byHeading[title] == nil {
			byHeading[title] = found
		}
	}
	return byHeading, preferred
}
