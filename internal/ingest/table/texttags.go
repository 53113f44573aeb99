package table

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/timeloom/timeloom/internal/ingest/cell"
)

// findTextTags lists the tags of --pivot whose digits are text: those that --text names, and those whose cells a workbook
// stores as text that numbers would spoil.
func (p *plan) findTextTags(ctx context.Context) error {
	if p.tag < 0 {
		return nil
	}
	var spellings cell.Spellings[string]
	for _, channel := range p.channels {
		if channel.class != classMixed || !p.source.CodeColumns[channel.column] {
			continue
		}
		_, err := p.visit(ctx, func(b *Block) error {
			for row := range b.Rows {
				spellings.Add(string(b.Cell(row, p.tag)), string(b.Cell(row, channel.column)))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	p.textTags = slices.AppendSeq(slices.Clone(p.opts.Text), maps.Keys(spellings.Lossy))
	return nil
}

// keepText marks the values of a row as text if its tag is one of those.
func (v *converter) keepText(b *Block, row int, out *batch) {
	tag := string(b.Cell(row, v.tag))
	if !slices.ContainsFunc(v.textTags, func(name string) bool { return strings.EqualFold(name, tag) }) {
		return
	}
	for _, channel := range v.channels {
		if text := b.Cell(row, channel.column); channel.class == classMixed && !channel.missing.has(text) {
			code, _ := out.labels[channel.slot].code(text)
			out.columns[channel.slot][row] = textMark | code
		}
	}
}
