// Package inventory relates a manifest to the files that it lists: where they lie, whether they are the pinned ones,
// and whether a directory holds anything else. It never looks inside them, and needs no database.
package inventory

import (
	"github.com/timeloom/timeloom/internal/store"
	"github.com/timeloom/timeloom/timef"
)

const (
	// RootAbove leads from a release's directory to the root of the registry around it.
	RootAbove = "../../.."
	// BundledSources is the directory inside a release in which a pull puts its payload sources, when no registry
	// around it can hold them.
	BundledSources = "payload_sources"
)

// Path returns where a release lies below the root of a registry.
func Path(ref timef.Ref) string { return ref.DatasetID + "/" + ref.Version.String() }

// Entry returns a listed file as the store takes it.
func Entry(file timef.File) store.Entry {
	return store.Entry{Path: file.Path, Size: file.Size, Checksum: file.Checksum}
}

// ReplacedPin returns the first of the pinned files that their release no longer lists with that size and checksum.
func ReplacedPin(source *timef.Manifest, pins []timef.File) (pin timef.File, found bool) {
	listed := map[timef.File]bool{}
	for _, file := range source.Files.All() {
		listed[file] = true
	}
	for _, pin := range pins {
		if !listed[pin] {
			return pin, true
		}
	}
	return pin, false
}
