package web

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/timeloom/timeloom"
	"github.com/timeloom/timeloom/internal/catalog/duck"
	"github.com/timeloom/timeloom/timef"
)

const maxSearchTerms = 8

// search selects the records that match each term of the text, and that have a field's exact value.
type search struct{ text, field, value string }

func (r *request) search() search {
	get := func(name string) string { return strings.ToValidUTF8(r.query.Get(name), "\uFFFD") }
	return search{strings.TrimSpace(get("search")), get("field"), get("value")}
}

// A term is met by a record that has a matching field, or that matches itself. Both are SQL conditions: the first on
// annotations, and the second on records. The second may be empty.
type term struct{ onField, onRecord string }

const (
	// fieldItems is the SQL for a field's value as a list of texts, spelled as the overview's classes are.
	fieldItems  = `coalesce(text_list_value, [coalesce(text_value, integer_value::VARCHAR, float_value::VARCHAR, boolean_value::VARCHAR)])`
	fieldText   = `coalesce(text_value, boolean_value::VARCHAR, array_to_string(text_list_value, ' '))`
	fieldWithin = `span_type = 'static' AND object_type IN ('Record', 'Source', 'Signal')`
)

var (
	// termPattern matches a word, or a name, a comparison and a value. Quotes keep spaces in any of them.
	termPattern   = regexp.MustCompile(`(?:("[^"]*"|[^\s"<>=!]+)\s*(<=|>=|!=|[<>=])\s*)?("[^"]*"(?:\s|$)|\S+)`)
	numberPattern = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	codePattern   = regexp.MustCompile(`^0\d`) // such as 007, which as a text is not 7
)

func (by search) terms() ([]term, error) {
	var terms []term
	for _, match := range termPattern.FindAllStringSubmatch(by.text, -1) {
		// A key such as store=7 holds the sign itself, so a comparison is also looked for as a word.
		t := wordTerm(unquoted(match[0]))
		if name, operator, value := unquoted(match[1]), match[2], unquoted(match[3]); operator != "" {
			t.onField += fmt.Sprintf(" OR lower(key) = lower(%s) AND (%s)", duck.Quote(name), comparison(operator, value))
		}
		terms = append(terms, t)
	}
	if len(terms) > maxSearchTerms {
		return nil, timef.Errorf(timef.ErrInvalid, "A search has at most %d terms, and this one has %d.", maxSearchTerms, len(terms))
	}
	if by.field != "" {
		terms = append(terms, term{onField: fmt.Sprintf("key = (%s) AND (list_contains(%s, %s) OR %s)",
			duck.Quote(by.field), fieldItems, duck.Quote(by.value), numberIs("=", by.value))})
	}
	return terms, nil
}

func unquoted(text string) string {
	text = strings.TrimSpace(text)
	if len(text) >= 2 && text[0] == '"' && strings.IndexByte(text[1:], '"') == len(text)-2 {
		return text[1 : len(text)-1]
	}
	return text
}

// wordTerm matches a word at the start of a word or a number, so that "male" does not find "female".
func wordTerm(word string) term {
	pattern := regexp.QuoteMeta(word)
	switch first, _ := utf8.DecodeRuneInString(word); {
	case unicode.IsUpper(first) || unicode.IsLower(first):
		pattern = `(^|[^\p{Lu}\p{Ll}])` + pattern
	case unicode.IsDigit(first):
		pattern = `(^|\D)0*` + pattern
	}
	holds := func(text string) string {
		// The plain search is there because it is several times quicker than the pattern.
		return fmt.Sprintf("if(contains(lower(%[1]s), lower(%[2]s)), regexp_matches(%[1]s, %[3]s, 'i'), false)", text, duck.Quote(word), duck.Quote(pattern))
	}
	return term{
		onField: holds(fieldText) + " OR " + numberIs("=", word),
		// A generated key only repeats the ID, and must not match in part.
		onRecord: fmt.Sprintf("record_id::VARCHAR = (%[1]s) OR record_key = (%[1]s) OR ltrim(record_key, '0') <> record_id::VARCHAR AND %[2]s",
			duck.Quote(word), holds("record_key")),
	}
}

// comparison compares numbers as numbers, and whole texts in any case.
func comparison(operator, value string) string {
	if operator == "!=" {
		return "(" + comparison("=", value) + ") IS NOT TRUE"
	}
	asText := fmt.Sprintf("lower(item) %s lower(%s)", operator, duck.Quote(value))
	if numberPattern.MatchString(value) && !codePattern.MatchString(value) {
		asText = fmt.Sprintf("try_cast(item AS DOUBLE) %s try_cast('%s' AS DOUBLE)", operator, value)
	}
	return fmt.Sprintf("%s OR list_bool_or([%s FOR item IN coalesce(text_list_value, [coalesce(text_value, boolean_value::VARCHAR)])])",
		numberIs(operator, value), asText)
}

// numberIs compares a field that holds a number. Whole numbers are compared exactly.
func numberIs(operator, value string) string {
	if !numberPattern.MatchString(value) {
		return "false"
	}
	whole := "HUGEINT"
	if strings.ContainsAny(value, ".eE") {
		whole = "DOUBLE"
	}
	return fmt.Sprintf("integer_value %[1]s try_cast('%[2]s' AS %[3]s) OR float_value %[1]s try_cast('%[2]s' AS DOUBLE) AND NOT isnan(float_value)",
		operator, value, whole)
}

// find returns IDs in record order.
func (s *server) find(ctx context.Context, by search) ([]int64, error) {
	if by == (search{}) {
		return s.dataset.RecordIDs(ctx)
	}
	terms, err := by.terms()
	if err != nil {
		return nil, err
	}
	all, err := s.matches.get(ctx, search{}, s.find)
	if err != nil {
		return nil, err
	}
	ids := slices.Clone(all)
	for _, t := range terms {
		found, err := s.meeting(ctx, t)
		if err != nil {
			return nil, err
		}
		ids = slices.DeleteFunc(ids, func(id int64) bool { return !found[id] })
	}
	return ids, nil
}

// meeting returns the records that meet a term. The fields of their sources and signals count, as in the overview.
func (s *server) meeting(ctx context.Context, t term) (map[int64]bool, error) {
	objects := map[timef.Kind][]int64{}
	query := fmt.Sprintf(`SELECT object_type, object_id FROM annotations WHERE %s AND (%s)
		UNION ALL SELECT 'Record', record_id FROM records WHERE %s`, fieldWithin, t.onField, cmp.Or(t.onRecord, "false"))
	err := s.eachRow(ctx, query, func(r row) {
		kind := timef.Kind(r.text(0))
		objects[kind] = append(objects[kind], r.number(1))
	})
	if err != nil {
		return nil, err
	}
	found := map[int64]bool{}
	for kind, ids := range objects {
		var owners map[int64]int64
		if kind != timef.KindRecord {
			if owners, err = s.owners.get(ctx, kind, s.readOwners); err != nil {
				return nil, err
			}
		}
		for _, id := range ids {
			if owners != nil {
				id = owners[id]
			}
			found[id] = true
		}
	}
	return found, nil
}

// readOwners returns the record of each source, or of each signal.
func (s *server) readOwners(ctx context.Context, kind timef.Kind) (map[int64]int64, error) {
	owners := map[int64]int64{}
	if kind == timef.KindSignal {
		return owners, s.eachRow(ctx, "SELECT signal_id, record_id FROM signals", func(r row) { owners[r.number(0)] = r.number(1) })
	}
	for record, err := range s.dataset.Records(ctx, &timeloom.RecordOptions{WithoutAnnotations: true}) {
		if err != nil {
			return nil, err
		}
		eachSource(record.Sources, func(source *timef.Source) { owners[source.ID] = record.ID })
	}
	return owners, nil
}

func eachSource(sources []*timef.Source, use func(*timef.Source)) {
	for _, source := range sources {
		use(source)
		eachSource(source.Sources, use)
	}
}
