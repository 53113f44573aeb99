package loader

import (
	"math/bits"
	"slices"
)

// SetEpoch moves the loader to the start of an epoch, which has its own order and its own random draws. A loader of
// one pass then gives what pass number epoch of a longer stream would. A loader of k passes gives the passes from
// epoch × k on, and an endless loader gives another endless stream. A [State] holds the epoch.
func (l *Loader) SetEpoch(epoch int64) error {
	if epoch < 0 {
		return errorf(ErrValue, "the epoch cannot be %d", epoch)
	}
	at := l.pipeline.beginning()
	at.epoch = epoch
	l.moveTo(&at)
	return nil
}

// inEpoch returns the pipeline that reads an epoch.
func (p *pipeline) inEpoch(epoch int64) *pipeline {
	n := p.Sampler.Len()
	if epoch == 0 || n == 0 {
		return p
	}
	shifted := *p
	if length := n * int64(p.Epochs); length > 0 && epoch <= unbounded/length {
		shifted.first = epoch * length
		return &shifted
	}
	// No position lies past the end of the earlier epochs, so this one takes a seed of its own.
	shifted.Seed = derive2(p.Seed, endlessStream, epoch)
	if p.isEndless() && ignoresSeed(p.Sampler) {
		// Multiples of the golden ratio spread the starts evenly.
		first, _ := bits.Mul64(uint64(epoch)*golden, uint64(n))
		shifted.first = int64(first)
	}
	return &shifted
}

func ignoresSeed(s Sampler) bool {
	if mix, ok := s.(*mixture); ok {
		return slices.ContainsFunc(mix.parts, ignoresSeed)
	}
	_, ok := s.(inOrder)
	return ok
}
