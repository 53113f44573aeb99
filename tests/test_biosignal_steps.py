"""Scalers against scikit-learn, resampling against pandas, units, and tasks about several records."""

import numpy as np
import pandas as pd
import pytest
import timeloom
from biosignals import assert_close, everything, record_of, walk, write
from imported import read_back
from sklearn import preprocessing

SCALERS = {
    "zscore": preprocessing.StandardScaler,
    "robust": preprocessing.RobustScaler,
    "minmax": preprocessing.MinMaxScaler,
}


def scaled(values, like, method):
    if method == "mean_abs":
        return values / np.nanmean(abs(like), 1, keepdims=True)
    return SCALERS[method]().fit(like.T).transform(values.T).T


@pytest.mark.parametrize("method", [*SCALERS, "mean_abs"])
def test_scalers_equal_scikit_learn_and_a_fit_carries_them(tmp_path, method):
    records = [np.exp(walk(3, steps, steps)).astype(float) for steps in (20_000, 1000)]
    for values in records:
        values[1, ::7], values[2] = np.nan, 0.1
    dataset, parts = write(tmp_path / "data", *records), [values[:, : values.shape[1] // 2] for values in records]
    keys = {"splits": {"by": "time", "train": 0.5, "test": 0.5}, "window": 101, "fill": "nan", "split": "test"}
    window = records[0][:, 10_000:10_101]
    for over, like in {"window": window, "record": parts[0], "train": np.hstack(parts)}.items():
        examples = dataset.examples(normalize={"over": over, "method": method}, **keys)
        assert_close(examples[0]["values"], scaled(window, like, method))
    examples.save_fit(tmp_path / "fit.json")
    fitted = {"fit": tmp_path / "fit.json", "normalize": {"over": "train", "method": method}, "fill": "nan"}
    assert_close(write(tmp_path / "new", window).examples(**fitted)[0]["values"], scaled(window, like, method))


@pytest.fixture(scope="module", params=["regular", "irregular"])
def log(request, tmp_path_factory):
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("log")
    gaps = (
        np.full(3000, 70)
        if request.param == "regular"
        else random.choice([1, 20, 130, 4000], 3000, p=[0.33] * 3 + [0.01])
    )
    times = pd.Timestamp("2024-03-01 07:13:21") + pd.to_timedelta(gaps.cumsum(), "s")
    frame = pd.DataFrame(
        {"x": random.normal(size=3000).round(3), "y": random.integers(0, 9, 3000)}, times.rename("time")
    )
    frame.loc[times[100:140], "x"] = np.nan
    return frame, timeloom.import_dataframe(frame, folder / "data", time="time", quiet=True)


@pytest.mark.parametrize("freq", ["10min", "1h", "1D"])
@pytest.mark.parametrize("align", [None, "clock"])
def test_bins_equal_pandas(log, freq, align):
    frame, dataset = log
    bins = frame.resample(freq.replace("1D", "24h"), origin="start_day" if align else "start")
    wanted = {"mean": bins.mean(), "sum": bins.sum(min_count=1), "min": bins.min(), "max": bins.max()}
    wanted["hold"] = frame.ffill().reindex(wanted["sum"].index, method="ffill")
    for method, want in wanted.items():
        resample = {"freq": freq, "method": {"x": method, "default": "max"}, "align": align}
        got = dataset.examples(resample=resample, fill="nan")[0]["values"]
        assert_close(got, np.stack([want["x"], wanted["max"]["y"]]))


def test_hold_stops_at_max_age(log):
    frame, dataset = log
    steps = pd.date_range(frame.index[0], frame.index[-1], freq="1min")
    want = frame["x"].dropna().reindex(steps, method="ffill", tolerance=pd.Timedelta("2min"))
    got = dataset.examples(resample={"freq": "1min", "method": "hold", "max_age": "2min"}, fill="nan")[0]["values"]
    assert_close(got[0, : len(want)], want.to_numpy())


def test_a_large_augmented_batch_keeps_its_missing_steps(tmp_path):
    values = walk(12, 5001)
    values[3, 100] = np.nan
    got = everything(write(tmp_path / "data", values, values), augment=["flip"])
    np.testing.assert_array_equal(got["mask"], [~np.isnan(values)] * 2)
    np.testing.assert_array_equal(got["values"], [np.nan_to_num(-values)] * 2)


def test_augmented_batches_resume_on_other_ranks(tmp_path):
    records = [record_of(walk(2, 50, seed), kind="ab"[seed % 4 == 0]) for seed in range(12)]
    examples = write(tmp_path / "data", *records).examples(
        filter={"lowpass": 20},
        window={"size": 20, "stride": 1, "per_record": 2},
        label="kind",
        balance=True,
        augment=[{"mixup": 0.4}, {"warp": 0.1}, {"noise": 0.1}],
    )
    whole = examples.batches(8, epochs=2)
    stream = iter(whole)
    next(stream)
    ranks = [examples.batches(4, epochs=2, rank=rank, world_size=2) for rank in range(2)]
    for loader in ranks:
        loader.load_state_dict(whole.state_dict())
    resumed = [row.tobytes() for loader in ranks for batch in loader for row in batch["values"]]
    assert sorted(resumed) == sorted(row.tobytes() for batch in stream for row in batch["values"])
    assert len(set(resumed)) == 40


def test_a_unit_from_python_is_stored_as_the_importer_stores_it(tmp_path):
    ones, axis = np.ones(4, np.float32), timeloom.Axis.regular(1)
    signals = [timeloom.Signal("x", ones, axis, timeloom.Spec(unit, unit=unit)) for unit in ("mv", "uV")]
    dataset = write(tmp_path / "data", *map(timeloom.Record.of, signals))
    assert [record.channels["x"].unit for record in read_back(tmp_path / "data")] == ["millivolt", "microvolt"]
    assert everything(dataset)["values"][:, 0, 0] == pytest.approx([1, 0.001])


@pytest.fixture(scope="module")
def questions(tmp_path_factory):
    path, values = tmp_path_factory.mktemp("questions") / "data", [walk(2, 300, seed) for seed in range(3)]
    with timeloom.create(path) as writer:
        records = [writer.add_record(record_of(each, age=40 + i)) for i, each in enumerate(values)]
        for inputs, qtype in [([0, 1], "compare"), ([1], "single"), ([2, 0], "compare")]:
            asked = {"prompt": "Which?", "targets": ["yes"], "metadata": {"qtype": qtype}}
            writer.add_task(timeloom.AnswerTask(inputs=[records[i] for i in inputs], **asked))
    return values, timeloom.open(path)


def test_tasks_about_two_records(questions):
    values, dataset = questions
    examples = dataset.examples(examples="tasks")
    batch = next(iter(examples.batches(3)))
    assert batch["record"].tolist() == [[0, 1], [1, -1], [2, 0]]
    np.testing.assert_array_equal(batch["values"], [values[:2], [values[1], 0 * values[1]], values[::-2]])
    assert batch["mask"].all((2, 3)).tolist() == [[True, True], [True, False], [True, True]]
    ids = [[record.id for record in records] for records in examples.records(batch)]
    assert ids == [[1, 2], [2], [3, 1]] == [[record.id for record in examples.record(each)] for each in examples]
    prepared = everything(dataset, examples="tasks", filter={"lowpass": 10}, normalize="record", channels_last=True)
    alone = everything(dataset, filter={"lowpass": 10}, normalize="record", channels_last=True)
    np.testing.assert_array_equal(prepared["values"][2], alone["values"][[2, 0]])


def test_the_records_of_a_pack_are_refused(questions):
    examples = questions[1].examples(pack={"length": 600})
    with pytest.raises(TypeError, match="not packed"):
        examples.records(next(iter(examples.batches(2))))


def test_a_tasks_own_columns(cli, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("v\n1\n2\n")
    (tmp_path / "tasks.tsv").write_text(
        "name\tprompt\tanswer\tqtype\na\tP\tyes\tverify\nb\tQ\tno\tmix\nb\tR\tno\tquery\n"
    )
    flags = ("--fields", r"(?P<name>\w)\.csv", "--tasks", "tasks.tsv", "--on", "name")
    cli("import", "a.csv", "b.csv", *flags, "-o", "data", cwd=tmp_path)
    dataset = timeloom.open(tmp_path / "data")
    for where in ("qtype <> 'mix'", "metadata not like '%x%'"):
        got = everything(dataset, examples="tasks", where=where, fields=["qtype"], text={"prompt": "{qtype}: {prompt}"})
        assert (got["qtype"], got["prompt"]) == (["verify", "query"], ["verify: P", "query: R"])


@pytest.mark.parametrize("by", ["record", "subject"])
@pytest.mark.parametrize("series", [None, "subject"])
def test_a_stable_split_stays_when_more_is_imported(tmp_path, by, series):
    def tested(subjects):
        raw = tmp_path / str(len(subjects))
        raw.mkdir()
        if series:
            (raw / "all.csv").write_text("subject,x\n" + "".join(f"{name},1.5\n{name},2.5\n" for name in subjects))
        for name in [] if series else subjects:
            (folder := raw / str(len(name))).mkdir(exist_ok=True)  # The new file brings a second folder.
            (folder / f"{name}.csv").write_text("x\n1.5\n2.5\n")
        options = {"series": series} if series else {"fields": r"(?P<subject>\w+)\.csv"}
        dataset = timeloom.import_files(raw, raw.with_suffix(".out"), quiet=True, **options)
        splits = {"by": by, "train": 0.5, "test": 0.5, "stable": True}
        return {str(each["subject"]) for each in dataset.examples(splits=splits, fields=["subject"], split="test")}

    def by_value(names):
        return {int(name) for name in names if name.isdigit()}

    first = [f"{n:03}" for n in range(1, 25)]
    assert 4 < len(before := by_value(tested(first))) < 20
    assert by_value(tested(["000b", *first])) == before
