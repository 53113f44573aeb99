package raw

import (
	"sync"

	"github.com/timeloom/timeloom/internal/ingest/stamp"
)

// Effects are the flags that have borne on an import, so that it can tell of the others. One that can be repeated is
// listed with its value, as in "--drop x". They are safe for concurrent use.
type Effects struct{ flags sync.Map }

// Has reports whether a flag has been used.
func (e *Effects) Has(flag string) bool {
	_, found := e.flags.Load(flag)
	return found
}

// Use records that some flags bear on what is being read. Whether they were given does not matter.
func (o *Options) Use(flags ...string) {
	for _, flag := range flags {
		if o.Effects != nil && !o.Effects.Has(flag) {
			o.Effects.flags.Store(flag, true)
		}
	}
}

// UseForStamp records the flags that bear on a stamp which is read from text.
func (o *Options) UseForStamp(text []byte) {
	if o.DateFormat != "" {
		o.Use("--date-format")
	}
	if o.FirstYear != 0 && stamp.HasShortYear(text, o.DateFormat) {
		o.Use("--first-year")
	}
}

// Rounds reports whether an integer that no dtype holds may be rounded. Call it when there is such a one.
func (o *Options) Rounds() bool {
	o.Use("--round-integers")
	return o.RoundIntegers
}

// KeepsPartial reports whether what is whole of a short file may be kept. Call it when there is such a one.
func (o *Options) KeepsPartial() bool {
	o.Use("--keep-partial")
	return o.KeepPartial
}
