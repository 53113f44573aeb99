package fabric_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/timeloom/timeloom/fabric"
)

// Cut a work into a volume per day, find a node of one in the work, and collect two of them.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "volumes")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	work, err := fabric.Open(ctx, "testdata/days", nil)
	if err != nil {
		log.Fatal(err)
	}
	volumes, err := work.Extract(ctx, dir, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, volume := range volumes {
		fmt.Println(volume.Name, "has", volume.Nodes, "nodes and", volume.Parked, "parked edges")
	}

	wed, err := fabric.Open(ctx, volumes[2].Location, nil)
	if err != nil {
		log.Fatal(err)
	}
	toWork, err := fabric.NewMap(ctx, wed, work)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(toWork.Node(1))

	parts := []fabric.Part{{Dir: volumes[0].Location}, {Dir: volumes[1].Location}}
	early, err := fabric.Collect(ctx, parts, filepath.Join(dir, "early"), nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(early.Name, "has", early.Nodes, "nodes and", early.Parked, "parked edges")
	// Output:
	// mon has 4 nodes and 2 parked edges
	// tue has 4 nodes and 1 parked edges
	// wed has 4 nodes and 1 parked edges
	// 5 true
	// early has 7 nodes and 1 parked edges
}

// Read a node feature and an edge feature.
func ExampleDataset_Read() {
	ctx := context.Background()
	work, err := fabric.Open(ctx, "testdata/days", nil)
	if err != nil {
		log.Fatal(err)
	}
	name, err := work.Read(ctx, "name")
	if err != nil {
		log.Fatal(err)
	}
	for node, value := range name.Values() {
		fmt.Println(value, "has the slots", slices.Collect(work.Slots(node)))
	}
	echo, err := work.Read(ctx, "echo")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(slices.Collect(echo.Edges()))
	// Output:
	// mon has the slots [1 2]
	// tue has the slots [3 4]
	// wed has the slots [5 6]
	// [{1 2 5} {2 3 9} {2 6 4}]
}

// Add a feature to a volume, and take it back to the work as a module.
func ExampleCarry() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "volumes")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	work, err := fabric.Open(ctx, "testdata/days", nil)
	if err != nil {
		log.Fatal(err)
	}
	volumes, err := work.Extract(ctx, dir, &fabric.ExtractOptions{Volumes: []fabric.VolumeSelection{{Headings: []string{"wed"}}}})
	if err != nil {
		log.Fatal(err)
	}
	mood := &fabric.Feature{Name: "mood", Header: fabric.Header{Kind: fabric.KindNode}}
	if err := errors.Join(mood.Set(1, "calm"), mood.Save(volumes[0].Location)); err != nil {
		log.Fatal(err)
	}

	wed, err := fabric.Open(ctx, volumes[0].Location, nil)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := fabric.Carry(ctx, []*fabric.Dataset{wed}, work, filepath.Join(dir, "moods"), nil); err != nil {
		log.Fatal(err)
	}
	carried, err := fabric.ReadFeature(ctx, filepath.Join(dir, "moods", "mood.tf"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(maps.Collect(carried.Values()))
	// Output: map[5:calm]
}
