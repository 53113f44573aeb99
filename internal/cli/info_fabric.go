package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/fabric"
)

type fabricInfo struct {
	Format     string               `json:"format"`
	Provenance *timeloom.Provenance `json:"provenance,omitempty"`
	Types      []fabric.NodeType    `json:"types"`
	Features   []featureInfo        `json:"features"`
}

type featureInfo struct {
	Name        string           `json:"name"`
	Kind        fabric.Kind      `json:"kind"`
	ValueType   fabric.ValueType `json:"value_type,omitempty"`
	Description string           `json:"description,omitempty"`
}

// printFabricInfo is info for a Text-Fabric work, volume or collection.
func (a *app) printFabricInfo(ctx context.Context, dir string) error {
	dataset, err := fabric.Open(ctx, dir, nil)
	if err != nil {
		return err
	}
	info := fabricInfo{Format: "text-fabric", Types: dataset.Types()}
	if dataset.Provenance().Role != fabric.RoleWork {
		listed, err := timeloom.ListVolumes(ctx, dir, nil)
		if err != nil {
			return err
		}
		info.Provenance = &listed[0].Provenance
	}
	for _, name := range dataset.Features() {
		header, _ := dataset.Header(name)
		if header.Kind == fabric.KindEdge && !header.EdgeValues {
			header.ValueType = ""
		}
		info.Features = append(info.Features, featureInfo{name, header.Kind, header.ValueType, header.Meta["description"]})
	}
	return a.print(info, func(w io.Writer) {
		fmt.Fprintf(w, "format\tText-Fabric\n")
		if info.Provenance != nil {
			fmt.Fprintf(w, "origin\t%s\n", oneLine(info.Provenance.String(), 400))
		}
		writeRows(w, "type\tnodes\tfirst\tlast", info.Types, func(t fabric.NodeType) []string {
			return []string{t.Name, grouped(t.Last - t.First + 1), fmt.Sprint(t.First), fmt.Sprint(t.Last)}
		})
		writeRows(w, "feature\tkind\tvalues\tdescription", info.Features, func(f featureInfo) []string {
			return []string{f.Name, string(f.Kind), string(f.ValueType), f.Description}
		})
	})
}
