package cli

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/cobra"

	"github.com/timeloom/timeloom"
)

func sqlCommand(a *app) *cobra.Command {
	var out timeloom.Output
	command := &cobra.Command{
		Use:   "sql DATASET QUERY",
		Short: "Run a read-only SQL query over records, signals, annotations, tasks and targets",
		Long: `Run one SELECT, in DuckDB's dialect, over the views records, signals, annotations, tasks and targets.
They are alike for every generation of TimeF, and fields are columns. DESCRIBE records lists a view's columns.`,
		Example: `  timeloom sql ecg "SELECT sex, count(*), avg(age) FROM records GROUP BY sex"
  timeloom sql ecg "DESCRIBE signals"
  timeloom sql ecg "SELECT prompt, text_value FROM tasks JOIN targets USING (task_id)" -o qa.csv`,
		Args: cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			if err := a.settleOutput(&out); err != nil {
				return err
			}
			dataset, err := a.open(command.Context(), args[0])
			if err != nil {
				return err
			}
			defer dataset.Close()
			if out.Path != "" || out.Format != "" {
				rows, err := dataset.ExportSQL(command.Context(), args[1], out)
				if err != nil {
					return err
				}
				return a.printExported(out, rows)
			}
			table, err := dataset.SQL(command.Context(), args[1])
			if err != nil {
				return err
			}
			return a.print(nil, func(w io.Writer) { writeColumns(w, table) })
		},
	}
	rowOutputFlags(command, &out, "aligned columns")
	return command
}

var inOneCell = strings.NewReplacer("\t", `\t`, "\n", `\n`)

func writeColumns(w io.Writer, table arrow.Table) {
	cells := make([]string, table.NumCols())
	for i := range cells {
		cells[i] = inOneCell.Replace(table.Schema().Field(i).Name)
	}
	fmt.Fprintln(w, printable(strings.Join(cells, "\t")))
	for batches := array.NewTableReader(table, 0); batches.Next(); {
		batch := batches.RecordBatch()
		for row := range int(batch.NumRows()) {
			for i, column := range batch.Columns() {
				cells[i] = inOneCell.Replace(cellText(column, row))
			}
			fmt.Fprintln(w, printable(strings.Join(cells, "\t")))
		}
	}
}

func cellText(column arrow.Array, row int) string {
	if column.IsNull(row) {
		return "NULL"
	}
	if floats, ok := column.(*array.Float64); ok {
		if number := floats.Value(row); math.Abs(number) >= 1 && math.Abs(number) < 1e16 {
			return strconv.FormatFloat(number, 'f', -1, 64) // and not 1e+06
		}
	}
	return column.ValueStr(row)
}
