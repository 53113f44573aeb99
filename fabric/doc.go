// Package fabric reads and writes Text-Fabric datasets, cuts them into volumes and joins volumes into collections.
//
// A dataset is a directory with a .tf file per feature. [Open] reads the headers, the node types and the slots of
// each node; [Dataset.Read] reads one more feature. [Write] saves a dataset or a module.
//
// [Dataset.Extract] and [Collect] lose nothing: collecting all volumes gives the work again, up to renumbering.
// [NewMap] translates nodes between a work, its volumes and its collections, and [Carry] does so for whole features.
// All of them hold one feature per thread in memory, and write each directory whole or not at all.
package fabric

// Limits on what is read and written.
const (
	// MaxNode is the highest node number.
	MaxNode = 100_000_000

	maxLinks    = 100_000_000 // runs of consecutive targets in one edge feature
	maxFileSize = 1 << 30
)

// Overwrite says what happens to an output directory that is not empty.
type Overwrite string

// The choices of Overwrite.
const (
	OverwriteRefuse  Overwrite = ""        // the whole call fails, with an error that wraps fs.ErrExist
	OverwriteKeep    Overwrite = "keep"    // the directory stays as it is
	OverwriteReplace Overwrite = "replace" // the directory is swapped for the new one, once that is complete
)

// The features that have a meaning of their own.
const (
	otype      = "otype"
	oslots     = "oslots"
	otext      = "otext"
	owork      = "owork"
	oworks     = "oworks"
	ovolume    = "ovolume"
	ointerfrom = "ointerfrom"
	ointerto   = "ointerto"
)
