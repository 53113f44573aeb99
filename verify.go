package timeloom

import "context"

// VerifyOptions tune [Dataset.Verify].
type VerifyOptions struct {
	// Quick checks sizes and structure only.
	Quick bool `json:"quick,omitempty"`
	// Threads bounds the workers. The default is one for each core.
	Threads int `json:"threads,omitempty"`
}

// Verification says what [Dataset.Verify] covered.
type Verification struct {
	Files int64 `json:"files"`
	Bytes int64 `json:"bytes"`
	// Values counts the timesteps that were decoded.
	Values int64 `json:"values"`
	// Notes tell of what is allowed but may not be meant.
	Notes []string `json:"notes"`
}

// Verify checks the size and checksum of every own and pinned file, audits the control tables, and decodes every value.
func (d *Dataset) Verify(ctx context.Context, opts *VerifyOptions) (*Verification, error) {
	options := orDefault(opts)
	verified, err := d.reader.Verify(ctx, options.Quick, options.Threads)
	if err != nil {
		return nil, err
	}
	return &Verification{verified.Files, verified.Bytes, verified.Values, append([]string{}, verified.Notes...)}, nil
}
