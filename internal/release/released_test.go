package release_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/timeloom/timeloom/internal/catalog/metajson"
	"github.com/timeloom/timeloom/internal/release"
	"github.com/timeloom/timeloom/internal/testenv"
	"github.com/timeloom/timeloom/timef"
)

// releasedSamples are releases that timenet wrote, each with the suffix of the file that holds what it read back.
var releasedSamples = map[string]string{"rich/1.2.3": ".expected.json.gz", "tensors/0.1.0": ".expected.json"}

// conversions returns a release converted to 0.11 directly, and by way of schema 3.
func conversions(t *testing.T, dir string) []string {
	through := convert(t, dir, release.WriterOptions{Format: timef.FormatSchema3})
	return []string{convert(t, dir, release.WriterOptions{}), convert(t, through, release.WriterOptions{})}
}

func TestReleasesOfTimenet011(t *testing.T) {
	t.Parallel()
	expected := map[string]object{}
	var converted []string
	for name, suffix := range releasedSamples {
		dir := testenv.Shared(t, "data/timef/0.11.0/timeloom/"+name)
		want, contents := readJSON(dir+suffix), readAll(t, dir)
		same(t, name, dump(contents, false), only(want, dumpedObjects...))
		checkIndexOfSample(t, dir, contents)
		for _, copied := range conversions(t, dir) {
			same(t, name+" converted", dump(readAll(t, copied), true), dump(contents, true))
			expected[copied], converted = want, append(converted, copied)
		}
	}
	runTimenet(t, "dump", converted...)
	for dir, want := range expected {
		same(t, "what timenet reads of the conversion", readJSON(dir+".json"), want)
	}
}

func checkIndexOfSample(t *testing.T, dir string, contents *timef.Contents) {
	r := open(t, dir)
	must(r.Verify(t.Context(), false, 0))
	checkIndex(t, r, contents)
	checkTables(t, r, contents)
}

func TestReleasesOfTimenet01(t *testing.T) {
	t.Parallel()
	expected := map[string]object{}
	var converted []string
	for name, suffix := range releasedSamples {
		dir := testenv.Shared(t, "data/timef/0.1.0/timeloom/"+name)
		contents := readAll(t, dir)
		same(t, name, flatDump(contents), comparableFlatDump(readJSON(dir+suffix)))
		checkIndexOfSample(t, dir, contents)
		for _, copied := range conversions(t, dir) {
			same(t, name+" converted", dump(readAll(t, copied), true), dump(contents, true))
			expected[copied], converted = dump(contents, false), append(converted, copied)
		}
	}
	runTimenet(t, "dump", converted...)
	for dir, want := range expected {
		// timenet also shows the places of signals, which we keep in their metadata.
		same(t, "what timenet reads of the conversion", without(only(readJSON(dir+".json"), dumpedObjects...), "axis_id", "timeloom"),
			without(want, "axis_id", "timeloom"))
	}
}

func own(metadata any, name string) any {
	kept, _ := metadata.(object)[timef.ReservedKey].(object)
	return kept[name]
}

// flatDump has what timenet 0.1.0 shows, and so finds again all that the model had no place for.
func flatDump(contents *timef.Contents) object {
	whole := dump(contents, true)
	shared := map[any]any{}
	records := each(whole["records"].([]any), func(r any) any {
		record := only(r.(object), "id", "start_time_us", "time_span")
		record["subject_ids"] = []any{}
		annotations := slices.DeleteFunc(r.(object)["annotations"].([]any), func(a any) bool {
			if a.(object)["key"] == "subject_ids" {
				record["subject_ids"] = a.(object)["value"]
			}
			return a.(object)["key"] == "subject_ids"
		})
		record["annotations"] = each(annotations, flatAnnotation)
		record["signals"] = each(r.(object)["sources"].([]any)[0].(object)["signals"].([]any), func(s any) any {
			full := s.(object)
			flat := without(only(full, "name", "n_values", "values", "axis", "spec"), "axis_id", "offset", "calendar_step", "missing", "modality").(object)
			flat["id"], flat["source_id"] = cmp.Or(own(full["metadata"], "shared_signal"), full["id"]), own(full["metadata"], "source_id")
			flat["spec"].(object)["data_source"], shared[full["id"]] = own(full["metadata"], "data_source"), flat["id"]
			return flat
		})
		return record
	})
	tasks := each(whole["tasks"].([]any), func(task any) any { return flatTask(task.(object), shared) })
	return object{"records": records, "tasks": tasks, "annotations": each(whole["annotations"].([]any), flatAnnotation)}
}

func flatAnnotation(a any) any {
	flat := only(a.(object), "content_id", "key", "value", "unit", "description", "provenance", "span")
	if own(a.(object)["metadata"], "value_is_json") == true {
		flat["value"] = plain(must(metajson.Decode(flat["value"].(string))))
	}
	return flat
}

func flatTask(task object, signalKeys map[any]any) object {
	flat := only(task, "id", "type", "prompt", "rationale", "scope", "from_tasks", "target_schema", "unit", "target_name", "mode")
	flat["record_ids"], flat["candidate_record_ids"] = task["inputs"], task["candidate_records"]
	flat["input_annotation_ids"], flat["target_annotation_ids"] = task["input_annotations"], task["target_annotations"]
	targets, _ := task["targets"].([]any)
	flat["answer"] = each(targets, func(t any) any {
		if target := t.(object); target["start"] == nil {
			return cmp.Or(signalKeys[target["id"]], target["id"], target["value"])
		}
		return t
	})
	return flat
}

// comparableFlatDump gathers each task's answer, which timenet 0.1.0 spreads over several fields.
func comparableFlatDump(want object) object {
	tasks := each(want["tasks"].([]any), func(t any) any {
		task := t.(object)
		flat := only(task, "id", "type", "prompt", "rationale", "scope", "from_tasks", "target_schema", "unit", "target_name", "mode",
			"record_ids", "candidate_record_ids", "input_annotation_ids", "target_annotation_ids")
		answer := []any{}
		for _, name := range []string{"target", "target_span", "target_record_id", "target_time_series_ids"} {
			if list, isList := task[name].([]any); isList {
				answer = append(answer, list...)
			} else if task[name] != nil {
				answer = append(answer, task[name])
			}
		}
		flat["answer"] = answer
		return flat
	})
	slices.SortFunc(tasks, by("id"))
	return without(object{"records": want["records"], "annotations": want["annotations"], "tasks": tasks}, "value_type").(object)
}
