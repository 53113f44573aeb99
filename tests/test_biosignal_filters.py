"""Filters, references and baselines through recipes, against MNE and SciPy."""

from fractions import Fraction

import mne
import numpy as np
import pytest
import timeloom
from biosignals import assert_close, everything, walk, write
from scipy import signal

pytestmark = pytest.mark.filterwarnings("ignore:filter_length .* is longer than the signal")
mne.set_log_level("error")

BANDS = [{"bandpass": [0.5, 40]}, {"highpass": 1}, {"lowpass": 30}, {"notch": 50}]
METHODS = [{}, {"method": "butter"}, {"method": "butter", "causal": True}]
FILTERS = [{**band, **method} for band in BANDS for method in METHODS]


def oracle(values, hertz, entry):
    values, hertz = values.astype(float), float(hertz)
    low, high = entry.get("bandpass", (entry.get("highpass"), entry.get("lowpass")))
    if "method" not in entry:
        if "notch" in entry:
            return mne.filter.notch_filter(values, hertz, entry["notch"])
        return mne.filter.filter_data(values, hertz, low, high)
    kind = next(key for key in entry if key.endswith("pass") or key == "notch")
    edges = entry[kind]
    if kind == "notch":
        kind, edges = "bandstop", [edges - edges / 400 - 0.5, edges + edges / 400 + 0.5]
    sections = signal.butter(entry.get("order", 4), edges, kind, fs=hertz, output="sos")
    return (signal.sosfilt if entry.get("causal") else signal.sosfiltfilt)(sections, values)


@pytest.fixture(scope="module")
def lengths(tmp_path_factory):
    """Records of several blocks, of one, and shorter than the kernel or its half."""
    records = [walk(5, steps) for steps in (70_001, 2500, 1000, 60)]
    return records, write(tmp_path_factory.mktemp("lengths") / "data", *records, hertz=250)


@pytest.mark.parametrize("entry", FILTERS, ids=str)
def test_records_equal_the_oracle_and_windows_their_slices(lengths, entry):
    records, dataset = lengths
    whole = [example["values"] for example in dataset.examples(filter=[entry])]
    for got, values in zip(whole, records, strict=True):
        assert_close(got, oracle(values, 250, entry))
    for cache_bytes in (None, 0):
        window = {"size": 50, "stride": 1, "per_record": 9}
        crops = everything(dataset, filter=[entry], window=window, cache_bytes=cache_bytes)
        for got, record, start in zip(crops["values"], crops["record"], crops["start"], strict=True):
            np.testing.assert_array_equal(got, whole[record][:, start : start + 50])


@pytest.mark.parametrize(
    ("hertz", "channels", "entry"),
    [
        (Fraction(975, 2), 3, {"bandpass": [0.3, 35]}),
        (Fraction(64, 5), 1, {"bandpass": [0.1, 6.3]}),
        (Fraction(1, 60), 2, {"lowpass": 0.002}),
        (Fraction(1, 60), 2, {"highpass": 0.0001, "method": "butter"}),
        (257, 67, {"bandpass": [8, 13], "method": "butter", "order": 5}),
        (2048, 2, {"highpass": 0.1}),
        (2048, 2, {"highpass": 0.05, "method": "butter", "order": 2}),
        (1000, 2, {"notch": [60, 120, 180]}),
        (1000, 2, {"bandpass": [20, 499], "method": "butter", "order": 1}),
        (500, 2, {"bandpass": [0.5, 40], "method": "butter", "order": 12}),
        (500, 2, {"lowpass": 40, "method": "butter", "order": 31}),
        (500, 2, {"highpass": 5, "method": "butter", "order": 20, "causal": True}),
        (44_100, 1, {"bandpass": [300, 3400], "method": "butter", "order": 7}),
    ],
    ids=str,
)
def test_odd_rates_and_orders(tmp_path, hertz, channels, entry):
    values = walk(channels, 300_000 // channels)
    got = write(tmp_path / "data", values, hertz=hertz).examples(filter=entry)[0]["values"]
    assert_close(got, oracle(values, hertz, entry))


def test_filters_apply_in_order_to_their_channels_and_stop_at_the_split(lengths, tmp_path):
    records, dataset = lengths
    (tmp_path / "r.yaml").write_text("""
where: record_id = 1
channels: {a: [c0, c1], b: [c2]}
resample: 125Hz
splits: {by: time, train: [0, 40s]}
filter:
  - bandpass: [5e-1, 0.04 kHz]
  - {notch: 50Hz, channels: a}
""")
    got = dataset.examples(tmp_path / "r.yaml", split="train")[0]
    want = oracle(records[0][:3, :10_000], 250, BANDS[0])
    want[:2] = oracle(want[:2], 250, BANDS[3])
    assert_close(np.vstack([got["a_values"], got["b_values"]]), signal.resample_poly(want, 1, 2, 1, padtype="edge"))


@pytest.mark.parametrize("method", METHODS, ids=str)
def test_a_missing_step_stays_missing_and_does_not_spread(tmp_path, method):
    values = 100 + np.sin(np.arange(20_000) / 20)[None].repeat(3, 0)
    holed = values.copy()
    holed[0, [0, 8191, 8192, 15_000, -1]] = holed[1] = np.nan
    entry = {"lowpass": 10, **method}
    got = write(tmp_path / "data", holed).examples(filter=entry)[0]
    np.testing.assert_array_equal(got["mask"], ~np.isnan(holed))
    assert abs(got["values"] - oracle(values, 100, entry))[got["mask"]].max() < 0.1


@pytest.mark.parametrize("entry", [entry for entry in FILTERS if "causal" not in entry], ids=str)
def test_scaling_leaves_a_flat_lead_flat(tmp_path, entry):
    values = walk(3, 45_000)
    values[0], values[1, 5000:] = 3.3, -0.7
    dataset = write(tmp_path / "data", values, hertz=250)
    for normalize in ("record", "window", {"over": "record", "method": "robust"}):
        got = everything(dataset, filter=entry, window=5000, normalize=normalize)["values"]
        assert not got[:, 0].any()
        assert np.ptp(got[-1, 1]) == 0 and got[-1, 2].std() > 0.1


def test_equal_channels_leave_nothing_after_their_average(tmp_path):
    dataset = write(tmp_path / "data", walk(1, 1000).astype(float).repeat(3, 0) / 10)
    assert not dataset.examples(reference="average", normalize="record")[0]["values"].any()


@pytest.mark.parametrize("reference", ["average", ["A1", "A2"]], ids=str)
def test_trials_equal_mne_epochs(shared, tmp_path, reference):
    path, onsets = shared / "data/edf/test.edf", [0.05, 0.7004, 1.9999, 3.3011, 4.5, 5.9]
    (tmp_path / "cues.csv").write_text("onset,cue\n" + "".join(f"{t},{'ab'[i % 2]}\n" for i, t in enumerate(onsets)))
    dataset = timeloom.import_files(path, tmp_path / "eeg", events=f"cue={tmp_path / 'cues.csv'}", quiet=True)
    raw = mne.io.read_raw_edf(path, preload=True).drop_channels("Status")
    raw.set_eeg_reference(reference).filter(1, 40)
    events = np.array([[round(onset * 512), 0, i % 2 + 1] for i, onset in enumerate(onsets)])
    limit = np.ptp(mne.Epochs(raw, events, None, -0.25, 255 / 512, None).get_data(), axis=2).max(1).max() * 0.999
    epochs = mne.Epochs(raw, events, None, -0.25, 255 / 512, (None, -1 / 512), reject={"eeg": limit}, preload=True)
    got = everything(
        dataset,
        exclude=["Status"],
        units="V",
        reference=reference,
        filter=[{"bandpass": [1, 40]}],
        window={"around": "cue", "from": "-250ms", "to": "0.5s", "max_range": limit},
        baseline=[None, 0],
        label="cue",
    )
    assert got["label"].tolist() == (epochs.events[:, 2] - 1).tolist() and len(epochs) == 3
    assert_close(got["values"], epochs.get_data())
