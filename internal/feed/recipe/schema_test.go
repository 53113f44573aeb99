package recipe

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/timeloom/timeloom/internal/testenv"
)

type schema struct {
	Properties map[string]*schema
	Items      *schema
	Enum       []any
	Defs       map[string]*schema `json:"$defs"`
}

func readDoc(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// The parser lists what it knows when it meets a key or a choice that it does not.
func TestSchemaAndManualHaveTheParsersKeys(t *testing.T) {
	var root schema
	if err := json.Unmarshal(readDoc(t, "recipe.schema.json"), &root); err != nil {
		t.Fatal(err)
	}
	manual := string(readDoc(t, "recipes.md"))
	var check func(around string, s *schema)
	check = func(around string, s *schema) {
		_, err := Parse(fmt.Appendf(nil, around, "zzz"), "")
		if err != nil && strings.Contains(err.Error(), "expected one of") || s.Enum != nil {
			var choices []string
			for _, choice := range s.Enum {
				if choice != nil {
					choices = append(choices, fmt.Sprint(choice))
				}
			}
			if want := "one of " + strings.Join(choices, ", ") + ", found"; err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: the schema has %q, the parser says %v", around, choices, err)
			}
		}
		_, err = Parse(fmt.Appendf(nil, around, "{zzz: 1}"), "")
		if _, known, _ := strings.Cut(fmt.Sprint(err), "the keys here are "); known != strings.Join(slices.Sorted(maps.Keys(s.Properties)), ", ") {
			t.Errorf("%s: the schema has %q, the parser says %v", around, slices.Sorted(maps.Keys(s.Properties)), err)
		}
		for key, inner := range s.Properties {
			if !strings.Contains(manual, "`"+key+"`") {
				t.Errorf("recipes.md does not describe %s", key)
			}
			if key == "mix" {
				inner = inner.Items
			}
			check(fmt.Sprintf(around, "{"+key+": %s}"), inner)
		}
	}
	maps.Copy(root.Properties["mix"].Items.Properties, root.Defs["keys"].Properties)
	maps.Copy(root.Properties, root.Defs["keys"].Properties)
	check("%s", &root)
}
