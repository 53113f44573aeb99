package timef

// LoadPlan says what a read loads at once. What it leaves is loaded on demand; the zero plan leaves everything.
type LoadPlan struct {
	SignalValues bool `json:"signal_values"`
	TimeOffsets  bool `json:"time_offsets"`
	// Text covers prompts, rationales, text targets and the values of annotations.
	Text bool `json:"text"`
}

// AllEager returns the plan after which objects need no storage.
func AllEager() LoadPlan { return LoadPlan{SignalValues: true, TimeOffsets: true, Text: true} }

// Import says that an object of this release is a copy of one in a parent.
type Import struct {
	Alias    string `json:"alias"`
	Kind     Kind   `json:"kind"`
	ParentID int64  `json:"parent_id"`
	ID       int64  `json:"id"`
}

// Contents is a whole release as objects.
type Contents struct {
	Card        Card
	ParentCards map[string]Card
	Lineage     []Card
	Imports     []Import
	Annotations []*Annotation
	Records     []*Record
	Tasks       []*Task
	// LastIDs holds the highest ID that a record, a signal and a task ever had, so that a new version reuses none.
	LastIDs map[Kind]int64
}
