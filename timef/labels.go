package timef

import (
	"slices"
	"unicode/utf8"
)

// Label is one class of a label set.
type Label struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

// LabelSet is the vocabulary of classification tasks. Tasks may share one.
type LabelSet struct {
	Labels []Label
	// MultiLabel allows any number of labels on a task; the absent ones are negatives.
	MultiLabel bool
	// Ordered says that the order of Labels has a meaning.
	Ordered     bool
	Annotations []*Annotation
	// Inferred marks a set that nobody declared, collected from the tasks' targets. A writer collects it anew.
	Inferred bool
}

// Names returns the names of the labels, in order.
func (s *LabelSet) Names() []string {
	names := make([]string, len(s.Labels))
	for i, label := range s.Labels {
		names[i] = label.Name
	}
	return names
}

// Validate checks the set's rules.
func (s *LabelSet) Validate() error {
	if len(s.Labels) == 0 || !distinctNames(s.Names()) {
		return invalid("a label set needs at least one label, each with a name of its own")
	}
	for _, label := range s.Labels {
		if !utf8.ValidString(label.Name) || !utf8.ValidString(label.Description) {
			return invalid("the name or description of the label %.60q is not UTF-8", label.Name)
		}
	}
	return validateAnnotations(s.Annotations, false)
}

// Template re-renders a multiple-choice task. Timeloom carries it and does not render it.
type Template struct {
	Source  string           `json:"source"`
	Options []TemplateOption `json:"options"`
	// Keys is nil if the options are shown without keys.
	Keys                      *TemplateKeys `json:"keys,omitempty"`
	AllowableEnumerators      []string      `json:"allowable_enumerators"`
	ReproducesPublishedPrompt bool          `json:"reproduces_published_prompt"`
}

// TemplateOption is one choice. A nil Text means that the label is shown.
type TemplateOption struct {
	Label  string  `json:"label"`
	Text   *string `json:"text"`
	Pinned bool    `json:"pinned"`
}

// TemplateKeys says how a template's options are numbered, as in "(A)".
type TemplateKeys struct {
	Enumerator      string `json:"enumerator"`
	MarkerPrefix    string `json:"marker_prefix"`
	MarkerSuffix    string `json:"marker_suffix"`
	ReferencePrefix string `json:"reference_prefix"`
	ReferenceSuffix string `json:"reference_suffix"`
}

// Validate checks the template's structure, but not the syntax of its source.
func (t *Template) Validate() error {
	labels := make([]string, len(t.Options))
	for i, option := range t.Options {
		labels[i] = option.Label
	}
	switch {
	case t.Source == "" || len(labels) == 0 || !distinctNames(labels):
		return invalid("a template needs a source and at least one option, each with a label of its own")
	case len(t.AllowableEnumerators) == 0 || t.Keys != nil && !slices.Contains(t.AllowableEnumerators, t.Keys.Enumerator):
		return invalid("a template needs allowable enumerators, its own among them")
	}
	return nil
}
