package tablefile

import (
	"archive/zip"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	goarrow "github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/timeloom/timeloom/internal/ingest/raw"
	"github.com/timeloom/timeloom/internal/ingest/table/tabletest"
	"github.com/timeloom/timeloom/internal/testenv"
)

// columnarCases returns a wide table and one of lists, each as Parquet, and as an Arrow stream and file.
func columnarCases(t testing.TB) (parquetCases, arrowCases cases) {
	for _, table := range []struct {
		name, rows, want string
		fields           []goarrow.Field
	}{
		{"wide", `[{"d": "2020-01-01", "v": 1.5, "s": "a"}, {"d": "2020-01-02", "s": "b"}]`, "2020-01-01 @1d v:float32=1.5,_ s:enum=a,b", []goarrow.Field{
			{Name: "d", Type: goarrow.FixedWidthTypes.Date32}, {Name: "v", Type: goarrow.PrimitiveTypes.Float32, Nullable: true}, {Name: "s", Type: goarrow.BinaryTypes.String},
		}},
		{"lists", `[{"id": "a", "target": [1, null, 3]}]`, "id=a @order target:float64=1,_,3", []goarrow.Field{
			{Name: "id", Type: goarrow.BinaryTypes.String}, {Name: "target", Type: goarrow.ListOf(goarrow.PrimitiveTypes.Float64)},
		}},
	} {
		schema := goarrow.NewSchema(table.fields, nil)
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(table.rows))
		if err != nil {
			t.Fatal(err)
		}
		var file, stream, feather strings.Builder
		_ = pqarrow.WriteTable(array.NewTableFromRecords(schema, []goarrow.RecordBatch{batch}), &file, 10, nil, pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema()))
		writer := ipc.NewWriter(&stream, ipc.WithSchema(schema))
		_, _ = writer.Write(batch), writer.Close()
		fileWriter, _ := ipc.NewFileWriter(&feather, ipc.WithSchema(schema))
		_, _ = fileWriter.Write(batch), fileWriter.Close()
		arrowCases = append(arrowCases, tabletest.Case{Name: table.name + " as a file", Content: feather.String(), Want: table.want})
		parquetCases = append(parquetCases, tabletest.Case{Name: table.name, Content: file.String(), Want: table.want})
		arrowCases = append(arrowCases, tabletest.Case{Name: table.name, Content: stream.String(), Want: table.want})
	}
	return parquetCases, arrowCases
}

// workbookParts are the sheet, the shared strings and the styles of a small workbook.
var workbookParts = [3]string{
	`<worksheet><sheetData><row r="1"><c r="A1" t="s"><v>0</v></c><c r="C1" t="inlineStr"><is><t>v</t></is></c></row>` +
		`<row r="2"><c r="A2" s="1"><v>43831</v></c><c r="C2"><f>1+0.5</f><v>1.5</v></c></row>` +
		`<row r="4"><c r="A4" s="1"><v>43831.5</v></c><c r="C4" t="e"><v>#N/A</v></c></row></sheetData></worksheet>`,
	`<sst><si><r><t>da</t></r><r><t>te</t></r></si></sst>`,
	`<styleSheet><numFmts><numFmt numFmtId="164" formatCode="d/m/yy h:mm"/></numFmts><cellXfs><xf numFmtId="0"/><xf numFmtId="164"/></cellXfs></styleSheet>`,
}

func zipWorkbook(sheet, shared, styles string) string {
	parts := map[string]string{
		"xl/workbook.xml": `<workbook><sheets><sheet name="one" id="a"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="a" Type="x/worksheet" Target="sheet.xml"/>` +
			`<Relationship Id="b" Type="x/sharedStrings" Target="shared.xml"/><Relationship Id="c" Type="x/styles" Target="styles.xml"/></Relationships>`,
		"xl/sheet.xml": sheet, "xl/shared.xml": shared, "xl/styles.xml": styles,
	}
	var zipped strings.Builder
	w := zip.NewWriter(&zipped)
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		part, _ := w.CreateHeader(&zip.FileHeader{Name: name})
		_, _ = part.Write([]byte(parts[name]))
	}
	_ = w.Close()
	return zipped.String()
}

func TestBinaryTables(t *testing.T) {
	parquetCases, arrowCases := columnarCases(t)
	tabletest.Run(t, parquet, parquetCases)
	tabletest.Run(t, arrow, arrowCases)
	tabletest.Run(t, workbook, cases{{
		Name: "workbook", Content: zipWorkbook(workbookParts[0], workbookParts[1], workbookParts[2]), Want: "2020-01-01 @12h v:float64=1.5,_",
	}})
}

// The library trusts the lengths in a file, and running out of memory cannot be recovered from.
func TestADamagedByteDoesNotEndTheProcess(t *testing.T) {
	parquetCases, arrowCases := columnarCases(t)
	stride, file := 11, tabletest.File(t, "", nil)
	if testenv.Soak() {
		stride = 1
	}
	for format, seeds := range map[*format]cases{parquet: parquetCases, arrow: arrowCases} {
		for _, seed := range seeds {
			refused := 0
			for at := 0; at < len(seed.Content); at += stride {
				for _, flip := range []byte{0x10, 0x7f} {
					damaged := []byte(seed.Content)
					damaged[at] ^= flip
					if err := errors.Join(file.Close(), os.WriteFile(file.Path, damaged, 0o644)); err != nil {
						t.Fatal(err)
					}
					if _, err := tabletest.Describe(t, format, file, &raw.Options{}); err != nil {
						refused++
					}
				}
			}
			if refused == 0 {
				t.Errorf("no damage to %s (%s) was found", seed.Name, format.name)
			}
		}
	}
}

func FuzzParquet(f *testing.F) {
	seeds, _ := columnarCases(f)
	tabletest.Fuzz(f, parquet, seeds)
}

func FuzzArrow(f *testing.F) {
	_, seeds := columnarCases(f)
	tabletest.Fuzz(f, arrow, seeds)
}

// FuzzWorkbook changes the parts before they are zipped, since checksums would stop every other change.
func FuzzWorkbook(f *testing.F) {
	f.Add(workbookParts[0], workbookParts[1], workbookParts[2])
	f.Fuzz(func(t *testing.T, sheet, shared, styles string) {
		_, _ = tabletest.Describe(t, workbook, tabletest.File(t, "", []byte(zipWorkbook(sheet, shared, styles))), &daily) // most content is refused
	})
}
