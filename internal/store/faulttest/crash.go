package faulttest

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// A tree is the content of a directory, by relative path. A directory's path ends in a slash.
type tree map[string]string

func readTree(root string) tree {
	d := newDurability(root)
	defer d.close()
	return d.afterCrash(false)
}

// below returns the part of the tree at a path.
func (t tree) below(path string) tree {
	part := tree{}
	for name, data := range t {
		if name == path || strings.HasPrefix(name, path+"/") {
			part[name] = data
		}
	}
	return part
}

type digest [sha256.Size]byte

var randomSuffix = regexp.MustCompile(`(\.timeloom-tmp-)[A-Z2-7]+`)

// digest is the same for trees that differ only in the random part of a workspace's name.
func (t tree) digest() digest {
	var entries []string
	for name, data := range t {
		entries = append(entries, fmt.Sprintf("%q %x", randomSuffix.ReplaceAllString(name, "$1"), sha256.Sum256([]byte(data))))
	}
	slices.Sort(entries)
	return sha256.Sum256(fmt.Append(nil, entries))
}

func (t tree) write(root string) error {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		var err error
		if path := filepath.Join(root, name); strings.HasSuffix(name, "/") {
			err = os.Mkdir(path, 0o777)
		} else {
			err = os.WriteFile(path, []byte(t[name]), 0o666)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// durability knows what a loss of power would leave of a directory: of each file the bytes, and of each directory
// the names, that it had when it was last synced.
type durability struct {
	root  string
	mu    sync.Mutex
	nodes map[uint64]*node // by inode
}

type node struct {
	held     *os.File // keeps the inode's number from being used again
	isDir    bool
	data     string
	children map[string]*node
}

// newDurability takes all that is in root now as synced.
func newDurability(root string) *durability {
	d := &durability{root: root, nodes: map[uint64]*node{}}
	_ = filepath.WalkDir(root, func(path string, _ os.DirEntry, _ error) error {
		d.synced(path)
		return nil
	})
	return d
}

func (d *durability) close() {
	for _, n := range d.nodes {
		_ = n.held.Close()
	}
}

// nodeAt returns nil for what other goroutines have removed meanwhile.
func (d *durability) nodeAt(path string) *node {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	info, err := file.Stat()
	if err != nil {
		panic(err)
	}
	inode := info.Sys().(*syscall.Stat_t).Ino
	if d.nodes[inode] == nil {
		d.nodes[inode] = &node{held: file, isDir: info.IsDir()}
	} else {
		_ = file.Close()
	}
	return d.nodes[inode]
}

func (d *durability) childrenAt(path string) map[string]*node {
	children := map[string]*node{}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if child := d.nodeAt(filepath.Join(path, entry.Name())); child != nil {
			children[entry.Name()] = child
		}
	}
	return children
}

func (d *durability) synced(path string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if n := d.nodeAt(path); n != nil && n.isDir {
		n.children = d.childrenAt(path)
	} else if n != nil {
		data, _ := os.ReadFile(path)
		n.data = string(data)
	}
}

// afterCrash returns one of the two extremes: only what was synced, or also every change of a name, which a
// journalling file system may write long before the bytes.
func (d *durability) afterCrash(keepNames bool) tree {
	d.mu.Lock()
	defer d.mu.Unlock()
	t := tree{}
	var walk func(relative string, dir *node)
	walk = func(relative string, dir *node) {
		children := dir.children
		if keepNames {
			children = d.childrenAt(filepath.Join(d.root, relative))
		}
		for name, child := range children {
			if child.isDir {
				t[relative+name+"/"] = ""
				walk(relative+name+"/", child)
			} else {
				t[relative+name] = child.data
			}
		}
	}
	walk("", d.nodeAt(d.root))
	return t
}
