package step

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/timeloom/timeloom/internal/feed/recipe"
	"github.com/timeloom/timeloom/internal/feed/scale"
	"github.com/timeloom/timeloom/internal/store"
)

const (
	fitVersion  = 1
	maxFitBytes = 256 << 20
)

// Fit is all that a recipe learns from data.
type Fit struct {
	Version int `json:"timeloom_fit"`
	// Targets are in their order. Units and Scalings are by the name of a target or a covariate.
	Targets  []string                 `json:"channels"`
	Units    map[string]string        `json:"units,omitempty"`
	Method   string                   `json:"method,omitempty"`
	Scalings map[string]scale.Scaling `json:"scalings,omitempty"`
	Statics  map[string]scale.Scaling `json:"static_scalings,omitempty"`
	Classes  []any                    `json:"classes,omitempty"`
	// Categories has the texts of each covariate, in the order of their codes from 1.
	Categories map[string][]string `json:"categories,omitempty"`

	// IsGiven says that it comes from a file, so that nothing is learned.
	IsGiven bool `json:"-"`
}

// NewFit returns a fit that has learned nothing yet.
func NewFit() *Fit {
	return &Fit{Version: fitVersion, Units: map[string]string{}, Statics: map[string]scale.Scaling{}, Categories: map[string][]string{}}
}

// ReadFit reads what [Fit.Save] wrote.
func ReadFit(path string) (*Fit, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	fit, decoder := &Fit{IsGiven: true}, json.NewDecoder(io.LimitReader(file, maxFitBytes))
	decoder.UseNumber()
	if err := decoder.Decode(fit); err != nil || fit.Version == 0 {
		return nil, fmt.Errorf("%s is not a file that save_fit wrote", path)
	} else if fit.Version > fitVersion {
		return nil, fmt.Errorf("%s was saved by a later Timeloom; upgrade", path)
	}
	for i, class := range fit.Classes {
		switch class := class.(type) {
		case json.Number:
			if fit.Classes[i], _ = recipe.ParseNumber(class.String()); fit.Classes[i] == nil {
				fit.Classes[i], _ = class.Float64()
			}
		case string, bool:
		default:
			return nil, fmt.Errorf("%s has a class that is neither text nor a number", path)
		}
	}
	return fit, nil
}

// Save writes the fit as JSON, whole or not at all.
func (f *Fit) Save(path string) error {
	return store.WriteFile(path, func(file io.Writer) error {
		encoder := json.NewEncoder(file)
		encoder.SetIndent("", " ")
		return encoder.Encode(f)
	})
}
