"""Record.plot and Examples.plot, checked by what their figures hold."""

import io
import sys

import numpy as np
import pytest
import timeloom
from matplotlib import pyplot
from viewed import BACKTEST, MARKUP, SPIKE, SPIKE_STEP, TRIALS, write_odd, write_shops, write_trials

pyplot.switch_backend("agg")


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    return timeloom.open(write_odd(tmp_path_factory.mktemp("plot") / "odd"))


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def lanes(figure):
    return {axes.get_ylabel().partition("\n")[0]: axes for axes in figure.axes}


def stretches(collection):
    return [(path.vertices[:, 0].min(), path.vertices[:, 0].max()) for path in collection.get_paths()]


def test_a_record_keeps_spikes_gaps_and_events(odd):
    figure = odd.get(timeloom.Record, 1).plot()
    figure.savefig(io.BytesIO(), format="raw", dpi=20)  # This fails if a name is taken for mathematics.
    events, wave, uneven, state = figure.axes[:4]
    assert list(lanes(figure))[2:] == [
        "uneven",
        "state",
        "open",
        "log",
        "position[0]",
        "position[1]",
        "image (range)",
        "rank",
    ]
    assert wave.get_ylabel().endswith("millivolt")
    assert [axes.get_xlabel() for axes in figure.axes[-2:]] == ["time (min)", "step"]

    minutes, values = wave.lines[0].get_data()
    assert len(values) <= 4010 and np.nanmax(values) == SPIKE
    assert minutes[np.nanargmax(values)] * 6000 == pytest.approx(SPIKE_STEP, abs=100)
    assert (60 * minutes[np.isnan(values)][[0, -1]]).tolist() == pytest.approx([400, 499], abs=1)
    assert stretches(uneven.collections[0]) == [pytest.approx((590 / 60, 25))]
    assert [label.get_text() for label in state.get_yticklabels()][:2] == ["idle", "run"]
    assert state.lines[0].get_ydata()[::50].tolist() == [0, 2, 1, 0]
    assert [stretches(row) for row in events.collections] == [
        [pytest.approx((100 / 60, 500 / 60))],
        [pytest.approx((800 / 60, 20))],
    ]


def test_a_narrow_view_has_the_stored_values(odd, monkeypatch):
    monkeypatch.setattr("timeloom.plotting._ELEMENTS_PER_READ", 64)
    record = odd.get(timeloom.Record, 1)
    seconds, values = record.plot(MARKUP, seconds=(1234, 1236)).axes[-1].lines[0].get_data()
    steps = np.round(seconds * 100).astype(int)
    assert set(steps) == set(range(123_399, 123_601))
    np.testing.assert_array_equal(values, record.signal(MARKUP).to_numpy()[steps])
    assert record.plot("rank", steps=(10, 20)).axes[0].get_xlim() == (10, 20)
    assert len(record.plot("uneven", seconds=(9000, 9001)).axes) == 1


def test_what_cannot_be_drawn_is_said(odd, monkeypatch):
    record = odd.get(timeloom.Record, 1)
    with pytest.raises(timeloom.NotFoundError, match="no channel 'pulse'"):
        record.plot("pulse")
    for wrong in ({"seconds": (5, 5)}, {"channels": "rank", "seconds": (0, 1)}, {"channels": []}):
        with pytest.raises(timeloom.ValidationError):
            record.plot(**wrong)
    monkeypatch.setattr("timeloom.plotting._MAX_LANES", 2)
    with pytest.warns(UserWarning, match="first 2 of 40 channels"):
        assert len(odd.get(timeloom.Record, 3).plot().axes) == 2
    monkeypatch.delitem(sys.modules, "timeloom.plotting")
    monkeypatch.setitem(sys.modules, "matplotlib.axes", None)
    with pytest.raises(ImportError, match=r"\[plot\]"):
        record.plot()


@pytest.mark.parametrize("channels_last", [False, True])
def test_an_example_has_its_mask_label_and_future(odd, channels_last):
    examples = odd.examples(
        where="site = 'a'",
        channels={"fast": [MARKUP], "slow": ["position[0]", "open"]},
        window={"size": "80s", "min_size": "40s", "horizon": "20s"},
        label={"from": "site"},
        channels_last=channels_last,
    )
    example, figure = examples[0], examples.plot(0)
    assert figure.get_suptitle().endswith("example 0, label a")
    values = np.concatenate(
        [example[key].T if channels_last else example[key] for key in ("slow_values", "slow_future_values")], 1
    )
    for row, name in zip(values, ("position[0]", "open"), strict=True):
        np.testing.assert_array_equal(lanes(figure)[name].lines[0].get_ydata()[::2], row)
    assert [stretches(shade) for shade in figure.axes[0].collections] == [[(-0.5, 3999.5)], [(7999.5, 9999.5)]]

    doubled = examples.map(lambda example: {**example, "slow_values": 2 * example["slow_values"]})
    assert doubled.plot(-len(examples), "open").axes[0].lines[0].get_ydata().max() == 2
    with pytest.raises(timeloom.ValidationError, match="attached function"):
        examples.map(lambda example: example["label"]).plot()


def levels(axes, line=0):
    return axes.lines[line].get_ydata()[::2]


def test_an_example_has_its_raw_signal_event_and_labels_of_steps(tmp_path):
    trials = timeloom.open(write_trials(tmp_path / "trials"))
    examples = trials.examples(**TRIALS)
    figure = examples.plot(1)
    assert figure.get_suptitle() == "Record 1, example 1"
    events, cz, fz, eog = figure.axes
    stored = trials.get(timeloom.Record, 1).signal("Cz").to_numpy()[1950:2150]
    np.testing.assert_array_equal(levels(cz), examples[1]["values"][0])
    np.testing.assert_array_equal(levels(cz, 1), stored)
    np.testing.assert_allclose(levels(fz, 1), stored, atol=0.01)
    assert fz.get_title("right") == "raw moved by -900"
    assert [line.get_xdata()[0] for line in eog.lines[1:]] == [50], "an unfiltered channel has only the onset's line"
    rows = zip(events.get_yticklabels(), events.collections, strict=True)
    assert {label.get_text(): stretches(row) for label, row in rows} == {
        "label: left": [(49.5, 149.5)],
        "label: rest": [(-0.5, 49.5), (149.5, 199.5)],
        "cue: left": [(50, 150)],
    }

    cropped = examples.map(lambda example: {key: example[key][:, :80] for key in ("values", "mask")}).plot(1)
    assert [len(axes.lines) for axes in cropped.axes] == [1, 1, 1], "nothing is drawn where the steps may have moved"

    blended = trials.examples(**TRIALS | {"label": {"from": "cue", "every": 50}, "augment": [{"mixup": 50}]})
    drawn = lanes(blended.plot(0))
    for name, shares in zip(blended.classes, blended[0]["label"], strict=True):
        np.testing.assert_array_equal(levels(drawn[name]), np.repeat(shares, 50))


def test_an_example_has_its_covariates_origins_and_records(tmp_path):
    shops = timeloom.open(write_shops(tmp_path / "shops"))
    figure = shops.examples(**BACKTEST, split="test").plot(2)
    assert figure.get_suptitle() == "Record north, test, example 2\nregion = 1: north, area = 12.5"
    origins, sales, footfall, price, promo, _ = figure.axes
    assert [axes.get_ylabel() for axes in figure.axes[1:]] == [
        "sales\ntarget",
        "footfall\npast only",
        "price\nknown",
        "promo\nknown",
        "weekday\ncalendar",
    ]
    days = np.arange(36, 56)
    np.testing.assert_array_equal(levels(sales), np.where(days == 45, np.nan, 100 + days + 10 * (days % 7 == 5)))
    np.testing.assert_array_equal(levels(footfall), 2 * days[:16])
    np.testing.assert_array_equal(levels(price), 5 + days // 10)
    np.testing.assert_array_equal(levels(promo), np.where(days % 10 < 3, 2, 1))
    assert [label.get_text() for label in promo.get_yticklabels()] == ["0: none", "1: plain", "2: sale"]
    assert [start for start, _ in stretches(origins.collections[0])] == [7.5, 11.5, 15.5]

    parts = [shops.examples(channels=["sales"], window=8, augment=augment) for augment in (None, ["flip"])]
    mixed = timeloom.mix(parts)
    assert [len(mixed.plot(row).axes[0].lines) for row in (0, len(parts[0]))] == [1, 2]

    both = shops.examples(examples="tasks", channels=["sales"], channels_last=True).plot()
    assert [(levels(axes)[0], axes.get_xlabel().split(",")[0]) for axes in both.axes] == [
        (100, "step (Record north"),
        (500, "step (Record south"),
    ]
