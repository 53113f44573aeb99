package store

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/timeloom/timeloom/internal/store/cache"
	"github.com/timeloom/timeloom/internal/store/remote"
)

const (
	aheadRequests = 16
	// longestLead is how many blocks are fetched ahead of a sequential reader.
	longestLead = aheadRequests * blocksPerRequest
	// lookupBlocks is how many blocks a reader may use before it is taken for more than a look-up.
	lookupBlocks = 12
	// longestGap is the most blocks that are fetched for lying between two of the last recentBlocks used.
	longestGap   = 2 * blocksPerRequest
	recentBlocks = 32
	cachePause   = time.Minute
	// smallestCache is the room below which blocks would be evicted before they are read.
	smallestCache = 4 * cache.BlockSize
)

// readerGoneAfter is the pause in reading after which no new request is started.
var readerGoneAfter = 2 * time.Second

// readAhead decides which blocks of a remote directory to fetch before they are asked for. It has three rules.
//
// A reader that has used a run of neighbouring blocks gets a lead of a quarter of the run, so what is wasted at the
// end of a shuffled block is a small share of it.
//
// A reader that has just used two blocks near each other is taken to be shuffling a run that holds both, and gets
// those between them.
//
// If all the files fit in the cache, nothing is ever fetched twice, and an epoch will want every block in whatever
// order. Then the rest is fetched too, starting behind the latest misses, on a credit that grows with the square of
// the blocks used: a look-up costs nothing extra, and an epoch soon runs at the speed of a download.
//
// Only blocks that were absent count as used, so a reader that finds all it needs in the cache makes no request.
type readAhead struct {
	mu          sync.Mutex
	room        int64 // the bytes that the files may take in the cache
	total       int64 // of all known files
	unfilled    []*remoteFile
	leads       []span // wanted by the first two rules, oldest first
	recent      []span // the blocks that were used last, newest last
	misses      []span // where the third rule starts, newest last
	usedBlocks  int64
	spentBlocks int64
	requests    int
	lastRead    time.Time
	pausedUntil time.Time
}

// span is the blocks of a file from first up to end.
type span struct {
	file       *remoteFile
	first, end int64
}

// history is what a process has done with the blocks of a file.
type history struct {
	wanted, used blockSet
	filledTo     int64 // all blocks before it were wanted
}

// blockSet is sparse, since a listed size is only a claim.
type blockSet map[int64]uint64

func (s blockSet) has(index int64) bool { return s[index>>6]&(1<<(index&63)) != 0 }

func (s *blockSet) add(index int64) {
	if *s == nil {
		*s = blockSet{}
	}
	(*s)[index>>6] |= 1 << (index & 63)
}

func (a *readAhead) add(f *remoteFile) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.total <= a.room {
		a.total += f.entry.Size
		a.unfilled = append(a.unfilled, f)
	}
}

func (a *readAhead) fits() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.total <= a.room
}

func (a *readAhead) cacheWorks() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.room >= smallestCache && time.Now().After(a.pausedUntil)
}

// pauseCache stops the use of a cache that cannot be written, for a while. It reports whether that is the first time.
func (a *readAhead) pauseCache() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	first := a.pausedUntil.IsZero()
	a.pausedUntil = time.Now().Add(cachePause)
	return first
}

// missed records that a reader is about to wait for blocks.
func (a *readAhead) missed(f *remoteFile, first, end int64) {
	const mostMisses = 64
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.total > a.room && f.history.used.has(first) {
		f.history = history{} // the block has been evicted since, so this is another pass over the file
	}
	if !f.history.wanted.has(first) {
		a.misses = append(a.misses[max(0, len(a.misses)-mostMisses):], span{f, end, f.blocks.Blocks()})
	}
	for index := first; index < end; index++ {
		f.history.wanted.add(index)
	}
}

// used records a read from a block, and starts the requests that it justifies.
func (a *readAhead) used(f *remoteFile, index int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lastRead = time.Now()
	h := &f.history
	if !h.wanted.has(index) || h.used.has(index) {
		return
	}
	h.used.add(index)
	a.usedBlocks++
	run := int64(1)
	for run < 4*longestLead && run <= index && h.used.has(index-run) {
		run++
	}
	if lead := min(run/4, a.room/cache.BlockSize/8); lead > 0 {
		// A long lead ends at a multiple of the request's length, so that it does not advance by single blocks.
		end := index + 1 + lead
		if lead >= 2*blocksPerRequest {
			end -= end % blocksPerRequest
		}
		a.want(span{f, index + 1, min(end, f.blocks.Blocks())})
	}
	a.wantGaps(f, index)
	a.start()
}

func (a *readAhead) want(s span) {
	a.leads = append(a.leads[max(0, len(a.leads)-aheadRequests):], s)
}

func (a *readAhead) wantGaps(f *remoteFile, index int64) {
	reach, near := min(longestGap, a.room/cache.BlockSize/8), span{f, index, index + 1}
	for _, other := range a.recent {
		if other.file == f && max(other.first-index, index-other.first) <= reach {
			near.first, near.end = min(near.first, other.first), max(near.end, other.end)
		}
	}
	if a.usedBlocks > lookupBlocks && near.end-near.first > 2 {
		a.want(near)
	}
	a.recent = append(a.recent[max(0, len(a.recent)-recentBlocks):], span{f, index, index + 1})
}

func (a *readAhead) start() {
	for a.requests < aheadRequests && time.Since(a.lastRead) < readerGoneAfter && time.Now().After(a.pausedUntil) {
		s, ok := a.next()
		if !ok {
			return
		}
		a.requests++
		go a.fetch(s)
	}
}

func (a *readAhead) next() (span, bool) {
	for ; len(a.leads) > 0; a.leads = a.leads[1:] {
		if s, ok := a.leads[0].take(); ok {
			return s, true
		}
	}
	beyondLookup := min(max(0, a.usedBlocks-lookupBlocks), 1<<30)
	if a.total > a.room || a.spentBlocks >= beyondLookup*beyondLookup {
		return span{}, false
	}
	s, ok := a.nextToFill()
	a.spentBlocks += s.end - s.first
	return s, ok
}

func (a *readAhead) nextToFill() (span, bool) {
	for len(a.misses) > 0 {
		latest := a.misses[len(a.misses)-1]
		a.misses = a.misses[:len(a.misses)-1]
		latest.end = min(latest.end, latest.first+blocksPerRequest)
		if s, ok := latest.take(); ok {
			return s, true
		}
	}
	for ; len(a.unfilled) > 0; a.unfilled = a.unfilled[1:] {
		f := a.unfilled[0]
		if s, ok := (span{f, f.history.filledTo, f.blocks.Blocks()}).take(); ok {
			f.history.filledTo = s.end
			return s, true
		}
	}
	return span{}, false
}

// take marks and returns the first run of blocks in s that nobody has wanted yet, of one request at most.
func (s span) take() (span, bool) {
	wanted := &s.file.history.wanted
	for s.first < s.end && wanted.has(s.first) {
		s.first++
	}
	end := s.first
	for ; end < min(s.end, s.first+blocksPerRequest) && !wanted.has(end); end++ {
		wanted.add(end)
	}
	return span{s.file, s.first, end}, end > s.first
}

// fetch reports no error: a reader that needs the blocks will ask again, and meet it itself.
func (a *readAhead) fetch(s span) {
	var err error
	for s.first < s.end && err == nil {
		claims, _, claimErr := s.file.claim(s.first, s.end)
		if len(claims) > 0 {
			err = s.file.fetch(remote.Unattended(context.Background()), s.first, claims)
		} else if !errors.Is(claimErr, cache.ErrPresent) && !errors.Is(claimErr, cache.ErrClaimed) {
			err = claimErr
		}
		s.first += max(1, int64(len(claims)))
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.requests--
	if err != nil {
		a.usedBlocks, a.spentBlocks, a.leads = 0, 0, nil // the credit must be earned again
	}
	a.start()
}
