"""Predictions as dated tables and scores, and what layouts refuse. GluonTS and scikit-learn are the oracles."""

import logging
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import shops
import timeloom as tl

LEVELS = [0.1, 0.5, 0.9]
HISTORY = {"by": "time", "train": [0, "2024-04-09"], "test": ["2024-04-09", "2024-04-30"]}
BACKTEST = {"channels": ["sales"], "splits": HISTORY, "window": {"size": 14, "horizon": 7, "last": 3}}
ETT_SPLITS = {"by": "time", "train": [0, 8640], "validation": [8640, 11520], "test": [11520, 14400]}


@pytest.fixture(scope="module")
def table():
    return shops.table()


@pytest.fixture(scope="module")
def ds(table, tmp_path_factory):
    return tl.import_dataframe(table, tmp_path_factory.mktemp("shops") / "data", series="shop,item", quiet=True)


def whole(examples):
    return next(iter(examples.batches(len(examples), shuffle=False)))


def imported(tmp_path, frame, **options):
    return tl.import_dataframe(frame, tmp_path / "data", quiet=True, **options)


@pytest.mark.parametrize("normalize", ["none", "train", "record", "window", {"over": "window", "method": "robust"}])
@pytest.mark.parametrize("shape", [{}, {"univariate": True}, {"channels_last": True}], ids=str)
def test_a_frame_is_in_the_units_and_dates_of_the_table(ds, table, normalize, shape):
    ex = ds.examples(BACKTEST, channels=["sales", "footfall"], normalize=normalize, split="test", **shape)
    future = whole(ex)["future_values"]
    frame = ex.to_frame(future.swapaxes(1, 2) if "channels_last" in shape else future)

    assert list(frame) == ["record_key", "file", "item", "shop", "channel", "cutoff", "time", "actual", "prediction"]
    long = table.melt(["shop", "item", "date"], ["sales", "footfall"], "channel")
    joined = frame.merge(
        long, left_on=["shop", "item", "channel", "time"], right_on=["shop", "item", "channel", "date"]
    )
    assert len(joined) == len(frame) == 6 * 2 * 21 and frame["actual"].isna().sum() == 2
    np.testing.assert_array_equal(joined["actual"], joined["value"])
    np.testing.assert_allclose(frame.dropna()["prediction"], frame.dropna()["actual"], rtol=1e-6)
    assert list(frame["cutoff"].drop_duplicates()) == list(pd.to_datetime(["2024-04-08", "2024-04-15", "2024-04-22"]))
    assert set(frame["record_key"]) == {record.key for record in ds}


@pytest.mark.parametrize("resample", [None, {"freq": "1d", "method": "hold"}])
def test_a_forecast_past_the_end(ds, resample):
    window = {"size": 56, "horizon": 7, "at": "end"}
    ex = ds.examples(channels=["sales"], covariates=shops.COVARIATES, window=window, resample=resample)
    frame = ex.to_frame(np.ones((6, 3, 7)) * [[1], [2], [3]], quantiles=np.float32(LEVELS))
    assert list(frame["time"][:7]) == list(pd.date_range("2024-04-30", periods=7)) and frame["actual"].isna().all()
    assert frame[["0.1", "0.5", "0.9"]].drop_duplicates().values.tolist() == [[1, 2, 3]]
    with pytest.raises(tl.ValidationError, match="nothing to score"):
        ex.score(np.ones((6, 7)))


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2024-03-30 12:00", periods=18, freq="h", tz="Europe/Oslo"),
        pd.date_range("2024-03-16", periods=18, freq="D", tz="Europe/Oslo"),
        pd.date_range("2024-10-13", periods=18, freq="D", tz="Europe/Oslo"),
        pd.date_range("2024-03-25", periods=18, freq="D", tz="Europe/Oslo"),
        pd.date_range("2023-01-31", periods=18, freq="ME"),
        pd.date_range("2024-01-01", periods=18, freq="B"),
        pd.date_range("1600-01-01", periods=18, freq="YS", unit="us"),
        *(pd.date_range("2020-03-01", periods=18, freq=freq) for freq in ["BME", "BMS", "BQE", "BQS", "BYE"]),
    ],
    ids=lambda times: times.freqstr,
)
def test_dates_go_on_by_the_calendar(tmp_path, times):
    data = imported(tmp_path, pd.DataFrame({"date": times[:12], "x": np.arange(12.5, step=1.1)}), time="date")
    ex = data.examples(window={"size": 4, "horizon": 6, "at": "end"}, calendar=["weekday"])
    frame = ex.to_frame(np.zeros((1, 6)))
    np.testing.assert_allclose(ex[0]["future_calendar"][0], times[12:].day_of_week / 6 - 0.5, atol=1e-6)
    assert list(frame["time"]) == list(times[12:]) and set(frame["cutoff"]) == {times[11]}
    assert str(frame["time"].dt.tz) == str(times.tz)


def test_records_without_dates_give_durations_or_steps(tmp_path):
    window, values = {"size": 4, "horizon": 2, "last": 1}, np.arange(10.0)
    for name, freq, expected in [("timed", "2s", pd.to_timedelta(["16s", "18s"])), ("counted", None, [8, 9])]:
        data = tl.import_arrays(values, tmp_path / name, axes="time", freq=freq, quiet=True)
        assert list(data.examples(window=window).to_frame([[0, 0]])["time"]) == list(expected)


def test_horizons_that_differ_and_fields_that_clash(tmp_path):
    with tl.create(tmp_path / "data") as writer:
        for steps in (2, 3):
            writer.add_record(tl.Record.of(tl.Signal("x", 1e9 + np.arange(10.0)), ahead=steps, time="noon"))
        data = writer.commit()
    ex = data.examples(window={"size": "all", "horizon": "ahead", "last": 1}, normalize="window")
    predictions = np.where(whole(ex)["future_mask"], whole(ex)["future_values"], np.nan)
    frame = ex.to_frame(predictions)
    assert frame["time"].tolist() == [8, 9, 7, 8, 9] and set(frame["field_time"]) == {"noon"}
    np.testing.assert_allclose(
        frame["prediction"] - 1e9, frame["time"], atol=1e-5
    )  # float32 could not tell these apart
    assert ex.score(predictions)["mae"] < 1e-5


@pytest.mark.parametrize("window", [{"size": 14, "horizon": 7, "last": 3}, {"size": 5, "horizon": 3, "stride": 1}])
def test_scores_are_those_of_gluonts(ds, table, window):
    from gluonts.ev import metrics
    from gluonts.ev.ts_stats import seasonal_error

    ex = ds.examples(BACKTEST, window=window, channels=["sales", "footfall"], normalize="window", split="test")
    batch, horizon = whole(ex), window["horizon"]
    scaled = np.sort(np.random.default_rng(0).normal(size=(len(ex), 2, 3, horizon)), 2)
    predicted = scaled * batch["scale"][..., None, None] + batch["loc"][..., None, None]
    series = [np.ma.masked_invalid(part[["sales", "footfall"]].T) for _, part in table.groupby(["shop", "item"])]
    cuts = [
        (series[record], start + window["size"]) for record, start in zip(batch["record"], batch["start"], strict=True)
    ]
    data = {str(level): predicted[:, :, i] for i, level in enumerate(LEVELS)}
    data["label"] = np.ma.stack([values[:, cut : cut + horizon] for values, cut in cuts])
    data["seasonal_error"] = np.ma.stack([seasonal_error(values[:, :cut], 7, time_axis=-1) for values, cut in cuts])
    expected = {
        "mae": metrics.MAE()().update(data).get(),
        "mse": metrics.MSE("0.5")().update(data).get(),
        "smape": 100 * metrics.SMAPE()().update(data).get(),
        "mase": metrics.MASE()(axis=2).update(data).get().mean(),
        "wql": metrics.MeanWeightedSumQuantileLoss(LEVELS)().update(data).get(),
    }
    assert ex.score(scaled, quantiles=LEVELS, season=7) == pytest.approx(expected, rel=1e-6)
    assert ex.score(scaled[:, :, ::-1], quantiles=LEVELS[::-1], season=7) == pytest.approx(expected, rel=1e-6)
    assert ex.score(scaled[:, :, ::2], quantiles=[0.25, 0.75])["mae"] == pytest.approx(
        ex.score(scaled[:, :, ::2].mean(2))["mae"]
    )
    error = (batch["future_values"] - scaled[:, :, 1])[batch["future_mask"]]
    in_scale = ex.score(scaled[:, :, 1], season=7, scaled=True)
    assert (in_scale["mse"], in_scale["mase"]) == pytest.approx((np.square(error).mean(), expected["mase"]), rel=1e-5)


def test_a_history_without_change_is_left_out_of_mase(tmp_path, caplog):
    data = tl.import_arrays(np.array([np.zeros(9), np.arange(9.0)]), tmp_path / "data", axes="record,time", quiet=True)
    with caplog.at_level(logging.WARNING):
        score = data.examples(window={"size": 4, "horizon": 2, "last": 1}).score([[0, 0], [6, 6]])
    assert (score["mase"], score["smape"]) == pytest.approx((1.5, 200 * (1 / 13 + 2 / 14) / 4))
    assert "leaves out 1 of 2" in caplog.text


ZEROS = np.zeros((18, 1, 7))
MISTAKES = [
    (lambda ex: ex.score(ZEROS[:17]), r"\(17, 1, 7\), and need \(18, 1, 7\).*Concatenate"),
    (lambda ex: ex.to_frame(ZEROS.swapaxes(1, 2)), "swapaxes"),
    (lambda ex: ex.score(np.zeros((18, 1, 64))), r"keep \[..., :7\]"),
    (lambda ex: ex.score(np.zeros((18, 9, 7))), "give their levels"),
    (lambda ex: ex.score(ZEROS, quantiles=LEVELS), r"need \(18, 1, 3, 7\)"),
    (lambda ex: ex.score([ZEROS[:10], ZEROS[10:]]), "concatenate"),
    (lambda ex: ex.score(np.zeros((18, 2, 7)), quantiles=[10, 90]), "between 0 and 1"),
    (lambda ex: ex.score(np.zeros((18, 2, 7)), quantiles=[0.8, 0.9]), "median"),
    (lambda ex: ex.score(ZEROS * np.nan), "example 0 is not finite"),
    (lambda ex: ex.score(np.ma.masked_equal(ZEROS, 0)), "not finite"),
    (lambda ex: ex.score(ZEROS, season=28), "record 6 .* 19 steps .* season of 28"),
    (lambda ex: ex.score(ZEROS, season=0), "season"),
    (lambda ex: ex.filter(bool).score(ZEROS), "filter"),
    (lambda ex: tl.mix([ex, ex]).score(ZEROS), "each part"),
]


@pytest.mark.parametrize(("mistake", "message"), MISTAKES, ids=[message for _, message in MISTAKES])
def test_mistakes_in_predictions(ds, mistake, message):
    with pytest.raises(tl.ValidationError, match=message):
        mistake(ds.examples(BACKTEST, split="test"))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"window": {"size": 14, "horizon": 7, "per_record": 3}}, "drawn anew"),
        ({"window": {"size": [7, 14], "horizon": 7}}, "drawn anew"),
        ({"window": {"size": 14, "horizon": 7}, "augment": [{"noise": 0.1}]}, "drawn anew"),
        ({"window": 14}, "nothing to predict"),
        ({"window": {"size": 14, "horizon": 7, "at": ["2025-01-01"]}}, "origin 2025-01-01 is outside the data"),
        ({"window": {"size": 14, "horizon": 8, "at": "end"}, "covariates": {"known": ["price"]}}, "price"),
    ],
)
def test_mistakes_in_recipes(ds, keys, message):
    with pytest.raises(tl.ValidationError, match=message):
        ex = ds.examples(channels=["sales"], **keys)
        ex.to_frame(np.zeros((len(ex), 1, 7)))


def test_axes_that_could_be_swapped_are_refused(tmp_path):
    square = imported(tmp_path, pd.DataFrame({"a": np.arange(9.0), "b": np.arange(9.0) * 2}))
    ex = square.examples(window={"size": 3, "horizon": 2}, channels_last=True)
    with pytest.raises(tl.ValidationError, match="without channels_last"):
        ex.score(whole(ex)["future_values"])


def test_origins_are_the_same_for_all_series(ds):
    ex = ds.examples(channels=["sales"], window={"size": 14, "horizon": 7, "at": ["2024-04-10", "2024-04-20"]})
    starts = ex.to_frame(np.zeros((12, 7))).groupby(["record_key", "cutoff"])["time"].min()
    assert starts.dt.day.tolist() == [10, 20] * 6


def test_a_new_series_and_a_new_category_at_prediction_time(ds, table, tmp_path):
    recipe = {"channels": ["sales"], "covariates": shops.COVARIATES, "normalize": "train", "splits": HISTORY}
    train = ds.examples(recipe, window={"size": 14, "horizon": 7}, split="train")
    train.save_fit(tmp_path / "fit.json")
    new = table[-10:].assign(shop="west", event="flood")
    later = imported(tmp_path, pd.concat([table, new]), series="shop,item")
    ex = later.examples(
        recipe, splits=None, fit=str(tmp_path / "fit.json"), window={"size": 14, "horizon": 7, "at": "end"}
    )
    batch = whole(ex)
    assert batch["length"][-1] == 3 and batch["static_codes"][:, 0].tolist() == [1, 1, 1, 2, 2, 2, 0]
    assert not batch["known_future_codes"][-1].any() and ex.categories == train.categories
    last = ex.to_frame(batch["values"][..., -1:].repeat(7, 2)).iloc[-1]
    assert (last["shop"], last["time"]) == ("west", new["date"].iloc[-1])
    assert last["prediction"] == pytest.approx(new["sales"].iloc[2])


def test_scoring_takes_less_memory_than_the_predictions(tmp_path):
    values = np.random.default_rng(0).standard_normal(60_000).cumsum()
    ex = tl.import_arrays(values, tmp_path / "data", axes="time", quiet=True).examples(
        window={"size": 512, "horizon": 96, "stride": 1}
    )
    predictions = np.zeros((len(ex), 1, 96), np.float32)
    tracemalloc.start()
    try:
        ex.score(predictions)
        assert tracemalloc.get_traced_memory()[1] < predictions.nbytes
        frame = ex.to_frame(predictions)
        assert tracemalloc.get_traced_memory()[1] < frame.memory_usage().sum() + predictions.nbytes
    finally:
        tracemalloc.stop()


def test_predictions_of_labels(tmp_path):
    from sklearn import metrics

    generator = np.random.default_rng(0)
    kinds, tags = generator.choice(["a", "b", "c"], 40), generator.random((40, 2)) < 0.6
    with tl.create(tmp_path / "data") as writer:
        for n, kind in enumerate(kinds):
            listed = [tag for tag, has in zip("xy", tags[n], strict=True) if has] + ["z"]
            writer.add_record(tl.Record.of(tl.Signal("x", np.arange(4.0)), kind=str(kind), size=n + 0.5, tags=listed))
        data = writer.commit()
    scores, ex = generator.random((40, 3)).round(1), data.examples(label="kind")
    chosen = np.array(ex.classes)[scores.argmax(1)]
    expected = {
        "accuracy": metrics.accuracy_score(kinds, chosen),
        "balanced_accuracy": metrics.balanced_accuracy_score(kinds, chosen),
        "f1": metrics.f1_score(kinds, chosen, average="macro"),
    }
    assert ex.score(scores) == ex.score(scores.argmax(1)) == pytest.approx(expected)
    frame = ex.to_frame(scores)
    assert frame["actual"].tolist() == list(kinds) and frame["prediction"].tolist() == list(chosen)
    assert frame["score_b"].tolist() == scores[:, 1].tolist()
    assert data.examples(label="size").score(np.arange(40)) == {"mae": 0.5, "mse": 0.25}
    listed = data.examples(label="tags")
    assert listed.score(scores) == pytest.approx({"auroc": metrics.roc_auc_score(tags, scores[:, :2])})
    assert listed.to_frame(scores)["actual"].tolist() == listed.to_frame(scores)["tags"].tolist()
    for wrong, message in [(scores[:, :2], r"need \(40, 3\) or \(40,\)"), (scores[:, 0], "indices of classes")]:
        with pytest.raises(tl.ValidationError, match=message):
            ex.score(wrong)


@pytest.mark.parametrize("freq", ["s", "15min", "h", "6h", "D", "B", "W", "MS", "ME", "QS", "YS"])
@pytest.mark.parametrize("zone", [None, "America/New_York"])
def test_calendar_features_are_those_of_gluonts(tmp_path, freq, zone):
    from gluonts.time_feature import time_features_from_frequency_str

    start = {"s": "2020-12-31 23:58", "15min": "2021-03-13", "h": "2020-10-30"}.get(freq, "2019-12-20")
    times = pd.date_range(start, periods=130, freq=freq, tz=zone)
    data = imported(tmp_path, pd.DataFrame({"date": times[:100], "x": np.arange(100) / 3}), time="date")
    example = data.examples(window={"size": 100, "horizon": 30, "at": "end"}, calendar="auto")[0]
    expected = np.reshape([feature(times) for feature in time_features_from_frequency_str(freq)], (-1, 130))
    np.testing.assert_allclose(np.hstack([example["calendar"], example["future_calendar"]]), expected, atol=1e-6)


WINDOW = {"size": 14, "horizon": 7}
REFUSALS = [
    ("chronos", {}, "the layouts are patchtst"),
    ("chronos-bolt", {"channels": ["sales", "price"]}, "univariate: true"),
    ("chronos-bolt", {"covariates": {"known": ["price"]}}, "remove covariates.known"),
    ("chronos-bolt", {"window": None}, r"pad: \{side: left\}"),
    ("chronos-bolt", {"pad": {"multiple": 16}}, r"pad: \{side: left\}"),
    ("chronos-bolt", {"window": None, "pack": {"length": 256}}, "remove pack"),
    ("chronos-2", {"window": 14}, "add window.horizon"),
    ("chronos-2", {"channels": {"a": ["sales"], "b": ["price"]}}, "one list of channels"),
    ("patchtst", {"window": WINDOW | {"size": "all"}}, "set window.size"),
    ("patchtst", {"window": WINDOW | {"stride": 1}}, "no mask for the future.*fill: linear"),
    ("patchtst", {"label": "shop"}, "not for both"),
    ("transformer", {}, "add calendar: auto"),
    ("transformer", {"calendar": "auto", "covariates": {"past_only": ["footfall"]}}, "remove covariates.past_only"),
    ("tslib", {}, "add calendar: auto"),
    ("tslib", {"calendar": "auto"}, "no mask for the context"),
    ("tslib", {"calendar": "auto", "fill": "linear", "window": WINDOW | {"min_size": 2}}, "no mask for padding"),
]


@pytest.mark.parametrize(("layout", "keys", "message"), REFUSALS, ids=[f"{r[0]}: {r[2]}" for r in REFUSALS])
def test_a_layout_refuses_what_would_mislead_its_model(ds, layout, keys, message):
    ex = ds.examples({"channels": ["sales"], "window": WINDOW} | keys)
    with pytest.raises(tl.ValidationError, match=message):
        list(ex.batches(8, layout=layout, format="numpy"))


def test_a_layout_refuses_options_that_undo_it(ds):
    ex = ds.examples(channels=["sales"], window=WINDOW)
    for options in ({"collate_fn": list}, {"pad_remainder": True}, {"label_len": 3}):
        with pytest.raises(tl.ValidationError, match=next(iter(options))):
            ex.batches(8, layout="chronos-bolt", **options)
    with pytest.raises(tl.ValidationError, match="needs the key 'mask'"):
        list(ex.map(lambda example: {"values": example["values"]}).batches(8, layout="chronos-bolt"))


@pytest.mark.parametrize("layout", ["patchtst", "transformer", "chronos-bolt", "chronos-2", "tslib"])
def test_a_layout_is_the_same_however_the_batch_is_made(ds, layout):
    def arrays(loader):
        return [np.asarray(x) for batch in loader for x in (batch.values() if isinstance(batch, dict) else batch)]

    recipe = {"channels": ["sales"], "window": WINDOW, "calendar": "auto", "fill": "linear"}
    if layout in ("transformer", "chronos-2"):
        recipe["covariates"] = {"known": ["price", "event"], "static": ["shop"]}
    ex, options = ds.examples(recipe), {"layout": layout, "format": "numpy", "shuffle": True}
    expected = arrays(ex.batches(8, **options))
    first = ex.batches(8, **options)
    head, rest = arrays([next(iter(first))]), ex.batches(8, **options)
    rest.load_state_dict(first.state_dict())
    np.testing.assert_equal(head + arrays(rest), expected)
    np.testing.assert_equal(arrays(ds.examples(recipe, channels_last=True).batches(8, **options)), expected)
    np.testing.assert_equal(arrays(ex.map(dict).batches(8, workers=1, **options).map(lambda batch: batch)), expected)


def test_layouts_and_scores_need_only_numpy(ds):
    program = f"""
import sys, timeloom
sys.modules.update(torch=None, pandas=None, transformers=None)
ex = timeloom.open({ds.location!r}).examples({BACKTEST!r}, split="test")
ex.score(next(iter(ex.batches(18, layout="chronos-bolt", format="numpy")))["target"])"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.fixture(scope="module")
def ett(shared, tmp_path_factory):
    files = [shared / "data" / "csv" / name for name in ("ETTh1.csv", "ETTh2.csv")]
    return tl.import_files(files, tmp_path_factory.mktemp("ett") / "data", time="date", quiet=True)


@pytest.mark.parametrize(("horizon", "mse"), [(96, 1.294371), (192, 1.324880), (336, 1.329927), (720, 1.335121)])
def test_the_last_value_repeated_on_etth1(ett, horizon, mse):
    window = {"size": 96, "horizon": horizon, "stride": 1}
    ex = ett.examples(where="record_id = 1", splits=ETT_SPLITS, window=window, normalize="train", split="test")
    last = np.concatenate([batch["values"][..., -1:] for batch in ex.batches(512)])
    assert ex.score(np.broadcast_to(last, (len(ex), 7, horizon)), scaled=True)["mse"] == pytest.approx(mse, abs=1e-6)


def test_the_last_day_repeated_on_fev_bench(ett):
    ex = ett.examples(window={"size": 24, "horizon": 168, "last": 20})
    assert ex.score(np.tile(whole(ex)["values"], 7), season=24)["mase"] == pytest.approx(1.3227158902, abs=1e-7)


def test_the_layout_tslib_gives_the_slices_of_its_loader(ett, shared):
    from gluonts.time_feature import time_features_from_frequency_str

    table = pd.read_csv(shared / "data" / "csv" / "ETTh1.csv", index_col="date", parse_dates=True)
    scaled = ((table - table[:8640].mean()) / table[:8640].std(ddof=0)).to_numpy()
    marks = np.transpose([feature(table.index) for feature in time_features_from_frequency_str("h")])
    window = {"size": 96, "horizon": 24, "stride": 1}
    ex = ett.examples(where="record_id = 1", splits=ETT_SPLITS, window=window, normalize="train", calendar="auto")
    for label_len, option in [(48, None), (0, 0), (10, 10)]:
        batch = next(iter(ex.split("test").batches(4, layout="tslib", label_len=option, format="numpy")))
        past, future = slice(11523 - 96, 11523), slice(11523 - label_len, 11523 + 24)
        for array, expected in zip(batch, [scaled[past], scaled[future], marks[past], marks[future]], strict=True):
            np.testing.assert_allclose(array[3], expected, atol=1e-5)
