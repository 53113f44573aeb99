package catalog

import (
	"embed"
	"regexp"
	"strings"
	"text/template"

	"github.com/timeloom/timeloom/internal/catalog/duck"
)

//go:embed sql/*.sql
var scripts embed.FS

//go:embed sql/macros.sql
var macrosScript string

// scriptFunctions lets a script ask what the stored tables have.
func (c *Catalog) scriptFunctions() template.FuncMap {
	return template.FuncMap{
		"has": func(table, column string) bool { return c.columns[table][column] },
		"column": func(table, column, otherwise string) string {
			if c.columns[table][column] {
				return `"` + column + `"`
			}
			return "(" + otherwise + ")"
		},
		"datasetID": func() string { return duck.Quote(c.source.Manifest.Card.DatasetID) },
	}
}

func render(name string, data any, functions template.FuncMap) (string, error) {
	parsed, err := template.New(name).Funcs(functions).ParseFS(scripts, "sql/"+name)
	if err != nil {
		return "", err
	}
	var script strings.Builder
	err = parsed.Execute(&script, data)
	return script.String(), err
}

var sqlComment = regexp.MustCompile(`(?m)^\s*--.*$`)

// statementsOf splits one of this package's scripts.
func statementsOf(script string) (statements []string) {
	for statement := range strings.SplitSeq(sqlComment.ReplaceAllString(script, ""), ";\n") {
		if statement = strings.TrimSpace(statement); statement != "" {
			statements = append(statements, statement)
		}
	}
	return statements
}
