package timeloom

import (
	"encoding/json"

	"github.com/timeloom/timeloom/internal/feed"
	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/timef"
)

// Recipe says how a dataset becomes examples. Its keys are those of docs/recipes.md. It never changes, and may be
// used for any number of datasets. A nil Recipe has no keys.
//
// An error about a recipe is a [timef.ErrInvalid] that names the file, the line and the key.
type Recipe struct{ keys *recipe.Recipe }

// ReadRecipe reads a recipe from a YAML or JSON file.
func ReadRecipe(path string) (*Recipe, error) { return wrapRecipe(feed.Grammar.Read(path)) }

// ParseRecipe reads a recipe from YAML or JSON text. Errors call the text name, unless that is empty, and the
// datasets of a mix are looked for beside it.
func ParseRecipe(text []byte, name string) (*Recipe, error) {
	return wrapRecipe(feed.Grammar.Parse(text, name))
}

// NewRecipe makes a recipe of keys. A Go map has no order, so groups of channels come in the order of their names.
func NewRecipe(keys map[string]any) (*Recipe, error) {
	if keys == nil {
		return &Recipe{}, nil
	}
	text, err := json.Marshal(keys)
	if err != nil {
		return nil, timef.Errorf(timef.ErrInvalid, "recipe: %w", err)
	}
	return ParseRecipe(text, "")
}

// With returns a recipe in which the keys of YAML or JSON text replace r's. A key is replaced whole, and null
// removes it.
func (r *Recipe) With(text []byte) (*Recipe, error) { return wrapRecipe(r.checked().With(text, "")) }

// IsMix reports whether the recipe names its own datasets, and so goes to [OpenMix].
func (r *Recipe) IsMix() bool { return r.checked().Mix != nil }

func (r *Recipe) checked() *recipe.Recipe {
	if r == nil || r.keys == nil {
		return feed.Grammar.Empty()
	}
	return r.keys
}

func wrapRecipe(keys *recipe.Recipe, err error) (*Recipe, error) {
	if err != nil {
		return nil, err
	}
	return &Recipe{keys}, nil
}
