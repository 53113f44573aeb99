// Package memory says how much memory the process may still take.
package memory

import (
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
)

// Room is an amount of memory, in bytes.
type Room struct {
	// Total is the machine's memory, or the lowest limit of the process's control groups.
	Total int64
	// Free is what can be had of it without swapping, and so counts files that the system could drop.
	Free int64
}

// assumed stands in where the system does not tell, as on macOS.
var assumed = Room{Total: 4 << 30, Free: 2 << 30}

// Now measures the room.
func Now() Room { return measure(os.DirFS("/")) }

// A hierarchy is one version of control groups.
type hierarchy struct{ controller, root, limit, usage, droppable string }

var hierarchies = []hierarchy{
	{"", "sys/fs/cgroup", "memory.max", "memory.current", "inactive_file "},
	{"memory", "sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file "},
}

func measure(system fs.FS) Room {
	number := func(file, prefix string) int64 {
		text, _ := fs.ReadFile(system, file)
		for line := range strings.Lines(string(text)) {
			if rest, ok := strings.CutPrefix(line, prefix); ok {
				n, _ := strconv.ParseInt(strings.Trim(rest, " \nkB"), 10, 64)
				return n
			}
		}
		return 0
	}
	room := Room{number("proc/meminfo", "MemTotal:") << 10, number("proc/meminfo", "MemAvailable:") << 10}
	if room.Total == 0 {
		return assumed
	}
	groups, _ := fs.ReadFile(system, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		for _, h := range hierarchies {
			if len(fields) < 3 || fields[1] != h.controller {
				continue
			}
			// A batch system sets its limit on a group above the process's own.
			for dir := path.Join(h.root, fields[2]); strings.HasPrefix(dir, h.root); dir = path.Dir(dir) {
				if limit := number(path.Join(dir, h.limit), ""); limit > 0 {
					used := number(path.Join(dir, h.usage), "") - number(path.Join(dir, "memory.stat"), h.droppable)
					room = Room{min(room.Total, limit), min(room.Free, max(limit-used, 0))}
				}
			}
		}
	}
	return room
}

// LocalRanks returns the number of training processes on this host, as their launcher gives it.
func LocalRanks() int64 {
	for _, name := range []string{"LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "SLURM_NTASKS_PER_NODE"} {
		if ranks, err := strconv.ParseInt(os.Getenv(name), 10, 32); err == nil && ranks > 0 {
			return ranks
		}
	}
	return 1
}
