package catalog

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"strings"

	"github.com/timeloom/timeloom/tensor"
	"github.com/timeloom/timeloom/timef"
)

const (
	// An axis that was given no key gets one made of its content, which cannot clash.
	generatedAxisPrefix = "timeloom-"
	offsetsPerRead      = 1 << 16
)

func isGeneratedAxisKey(key string) bool { return strings.HasPrefix(key, generatedAxisPrefix) }

// AddAxis stores an axis, unless an equal one is there, and returns the ID for its signals.
func (b *Builder) AddAxis(ctx context.Context, given *timef.Axis) (int64, error) {
	axis, err := b.storableAxis(*given)
	if err != nil {
		return 0, err
	}
	var packed Packed
	content, reused := string(axis.Kind), false
	switch axis.Kind {
	case timef.AxisRegular:
		content = fmt.Sprintf("regular-%d-%d-%d-%d", axis.Period.Num, axis.Period.Den, axis.StartIndex, axis.Offset)
	case timef.AxisIrregular:
		if packed, reused = b.reused(axis.Offsets); !reused {
			packed = Packed{Kind: PackedOffsets, Len: axis.Offsets.Len()}
			if packed.Digest, err = digestOffsets(ctx, &axis); err != nil {
				return 0, err
			}
		}
		content = "irregular-" + axis.CalendarStep + strings.TrimPrefix(packed.Digest, "sha256")
	}
	key, identity := axis.Key, content
	if key == "" {
		key = generatedAxisPrefix + content
	}
	if !b.isSchema3() || axis.Kind == timef.AxisIrregular {
		identity += " " + axis.Key
	}
	id, known := b.axes.idOf(identity)
	if known {
		return id, nil
	}
	b.axesHaveKeys = b.axesHaveKeys || axis.Key != ""
	regular, irregular := axis.Kind == timef.AxisRegular, axis.Kind == timef.AxisIrregular
	err = b.row("axes").Int(id).Text(key).Text(identity).Text(string(axis.Kind)).IntIf(regular, axis.Period.Num).
		IntIf(regular, axis.Period.Den).IntIf(regular, axis.StartIndex).IntIf(regular, axis.Offset).
		IntIf(irregular, axis.First).IntIf(irregular, axis.Last).EndRow()
	if err != nil || !irregular {
		return id, err
	}
	return id, b.addOffsets(ctx, id, axis.Offsets, packed, reused)
}

// storableAxis reduces the period and, for 0.11, moves the offset into the start index.
func (b *Builder) storableAxis(axis timef.Axis) (timef.Axis, error) {
	axis.Period = axis.Period.Reduced()
	if b.isSchema3() || axis.Kind != timef.AxisRegular || axis.Offset == 0 {
		return axis, nil
	}
	steps := axis.Offset / axis.Period.Num * axis.Period.Den
	if axis.Offset%axis.Period.Num != 0 || steps > math.MaxInt64-axis.StartIndex {
		return axis, timef.Errorf(timef.ErrInvalid, "its axis starts %d microseconds after the record, which is no multiple of %d; "+
			"format 0.11 cannot hold that, so use --format schema3", axis.Offset, axis.Period.Num)
	}
	axis.StartIndex, axis.Offset = axis.StartIndex+steps, 0
	return axis, nil
}

func (b *Builder) addOffsets(ctx context.Context, id int64, offsets timef.Offsets, packed Packed, reused bool) (err error) {
	if !b.isSchema3() {
		position := int64(0)
		return EachOffsets(ctx, offsets, func(run []int64) error {
			table := b.tables["axis_offsets"]
			for _, offset := range run {
				if err := table.appender.Int(id).Int(position).Int(offset).EndRow(); err != nil {
					return err
				}
				position++
			}
			table.rows += int64(len(run))
			return nil
		})
	}
	if !reused {
		if packed.Place, packed.Row, err = b.packer.Pack(ctx, offsets); err != nil {
			return err
		}
	}
	return b.addPacked("Axis", slot{id, "time_offsets", 0}, packed)
}

// EachOffsets visits all offsets in runs of bounded length.
func EachOffsets(ctx context.Context, offsets timef.Offsets, visit func([]int64) error) error {
	for start, n := int64(0), offsets.Len(); start < n; start += offsetsPerRead {
		end := min(start+offsetsPerRead, n)
		run, err := offsets.Read(ctx, start, end)
		if err != nil {
			return err
		}
		if int64(len(run)) != end-start {
			return timef.Errorf(timef.ErrInvalid, "reading offsets [%d, %d) gave %d", start, end, len(run))
		}
		if err := visit(run); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// digestOffsets checks an irregular axis against its offsets, and returns their checksum.
func digestOffsets(ctx context.Context, axis *timef.Axis) (string, error) {
	hash, step, previous := sha256.New(), 0, axis.First
	err := EachOffsets(ctx, axis.Offsets, func(run []int64) error {
		for _, offset := range run {
			if offset < previous || step == 0 && offset != axis.First {
				return timef.Errorf(timef.ErrInvalid, "time offsets must start at the axis's first and never fall, "+
					"but step %d has %d after %d; sort the steps by time", step, offset, previous)
			}
			step, previous = step+1, offset
		}
		hash.Write(tensor.New(run).Bytes())
		return nil
	})
	if err == nil && previous != axis.Last {
		err = timef.Errorf(timef.ErrInvalid, "the last time offset is %d, but the axis says %d", previous, axis.Last)
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil)), err
}
