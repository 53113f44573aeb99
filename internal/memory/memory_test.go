package memory

import (
	"testing"
	"testing/fstest"
)

func TestRoomIsTheLeastOfTheMachineAndEachGroup(t *testing.T) {
	const machine = "MemTotal:  1000 kB\nMemFree: 1 kB\nMemAvailable:   800 kB\n"
	for name, c := range map[string]struct {
		files map[string]string
		want  Room
	}{
		"no procfs": {nil, assumed},
		"no limit":  {map[string]string{"proc/meminfo": machine, "proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "max\n"}, Room{1024000, 819200}},
		"a limit on the job": {map[string]string{
			"proc/meminfo": machine, "proc/self/cgroup": "0::/job/step\n", "sys/fs/cgroup/job/step/memory.max": "max\n",
			"sys/fs/cgroup/job/memory.max": "5000\n", "sys/fs/cgroup/job/memory.current": "4000\n",
			"sys/fs/cgroup/job/memory.stat": "anon 9\ninactive_file 1500\n",
		}, Room{5000, 2500}},
		"version 1, in a container": {map[string]string{
			"proc/meminfo": machine, "proc/self/cgroup": "5:cpu:/a\n4:memory:/docker/a\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "7000\n", "sys/fs/cgroup/memory/memory.usage_in_bytes": "1000\n",
		}, Room{7000, 6000}},
	} {
		system := fstest.MapFS{}
		for file, text := range c.files {
			system[file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := measure(system); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
