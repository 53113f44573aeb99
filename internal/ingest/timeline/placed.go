package timeline

import "github.com/timeloom/timeloom/timef"

// Placed returns the placement of stamps whose axis is known, and counts from the first of them. They are not read.
func Placed(stamps Stamps, first int64, axis *timef.Axis) *Placement {
	return &Placement{First: first, Axis: axis, stamps: stamps}
}
