package fabric_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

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
