"""WFDB, EDF, WAV and NumPy files import with the values and times that their own libraries read."""

import itertools
from datetime import datetime

import numpy as np
import pyedflib
import pytest
import soundfile
import wfdb
from imported import assert_same_samples, run_import
from scipy.io import wavfile


def check_wfdb(record, path):
    peer = wfdb.rdrecord(str(path.with_suffix("")), smooth_frames=False)
    assert list(record.channels) == peer.sig_name
    for channel, expected, per_frame in zip(
        record.channels.values(), peer.e_p_signal, peer.samps_per_frame, strict=True
    ):
        assert_same_samples(channel, expected)
        assert channel.hertz == pytest.approx(peer.fs * per_frame, rel=1e-10)
    assert record.start == peer.base_datetime


def test_wfdb_samples(cli, shared, tmp_path):
    folder = shared / "data" / "wfdb"
    summary, records = run_import(cli, tmp_path / "out", folder)
    segments = ("041s0", "3234460_")
    headers = sorted(path for path in folder.rglob("*.hea") if not path.name.startswith(segments))
    assert [record.fields["file"] for record in records] == [path.name for path in headers]
    for record, path in zip(records, headers, strict=True):
        check_wfdb(record, path)
    assert not any("checksum" in note for note in summary["notes"])

    by_name = {record.fields["file"]: record for record in records}
    for name, annotator in [("100", "atr"), ("03700181", "gqrsh")]:
        peer = wfdb.rdann(str(folder / name), annotator)
        times = [int(sample) * 1_000_000 // peer.fs for sample in peer.sample]
        assert by_name[f"{name}.hea"].events[annotator] == sorted(zip(times, times, peer.symbol, strict=True))
    assert by_name["s0010_re.hea"].fields["Reason for admission"] == "Myocardial infarction"
    assert [by_name[name].fields.get("age") for name in ("s0010_re.hea", "test01_00s.hea", "100.hea")] == [81, 25, None]
    pressure = by_name["03700181.hea"].channels["ABP"]
    assert (pressure.unit, pressure.metadata["source_unit"]) == ("millimeter_Hg", "mmHg")


def test_wfdb_as_the_peer_writes_it(cli, tmp_path):
    random = np.random.default_rng(0)
    formats = {"16": 16, "24": 24, "32": 32, "80": 8, "212": 12, "508": 8, "516": 16, "524": 24}
    for fmt, bits in formats.items():
        per_frame = [3, 3, 3] if fmt.startswith("5") else [1, 4, 2]
        lowest = -(2 ** (bits - 1))
        levels = [random.integers(lowest, -lowest, 1999 * n) for n in per_frame]
        levels[1][[0, 77, -1]] = lowest
        wfdb.wrsamp(
            f"r{fmt}", 62.5, ["mV", "uV", "degC"], ["a", "b b", "c"], e_d_signal=levels, samps_per_frame=per_frame,
            fmt=[fmt] * 3, adc_gain=[0.37, 1234.5, 200], baseline=[0, -lowest - 1, -7], write_dir=str(tmp_path),
            base_datetime=datetime(1961, 12, 3, 4, 5, 6, 789000),
        )  # fmt: skip
    wfdb.wrann(
        "r16", "mine", np.array([5, 5, 1900]), ["+", "z", "N"], aux_note=["(AFIB", "", "odd"], fs=125,
        custom_labels=[(42, "z", "our own")], write_dir=str(tmp_path),
    )  # fmt: skip
    _, records = run_import(cli, tmp_path / "out", tmp_path)
    assert len(records) == len(formats)
    for record in records:
        check_wfdb(record, tmp_path / record.fields["file"])
    assert records[0].events == {
        "mine": [(40_000, 40_000, "+"), (40_000, 40_000, "z"), (15_200_000, 15_200_000, "N")],
        "mine_rhythm": [(40_000, 31_984_000, "AFIB")],
    }


def test_a_damaged_flac_body_is_never_read_as_sound(cli, tmp_path):
    levels = np.random.default_rng(1).integers(-3000, 3000, (20_000, 1))
    wfdb.wrsamp(
        "r", 100, ["mV"], ["a"], d_signal=levels, fmt=["516"], adc_gain=[1], baseline=[0], write_dir=str(tmp_path)
    )
    body = bytearray((tmp_path / "r.dat").read_bytes())
    body[len(body) // 2] ^= 0x10
    (tmp_path / "r.dat").write_bytes(body)
    assert "damage" in cli("import", tmp_path / "r.hea", "--dry-run", status=1).stderr
    _, (record,) = run_import(cli, tmp_path / "out", tmp_path / "r.hea", "--keep-partial")
    np.testing.assert_array_equal(record.channels["a"].values, levels[:8192, 0])


def check_edf(record, path):
    with pyedflib.EdfReader(str(path)) as peer:
        assert len(record.channels) == peer.signals_in_file
        for i, (name, channel) in enumerate(record.channels.items()):
            assert name.removesuffix("_2") == peer.getLabel(i)
            assert_same_samples(channel, peer.readSignal(i, digital=name == "Status"))
            assert channel.hertz == pytest.approx(peer.getSampleFrequency(i), rel=1e-12)
        # getStartdatetime scales the fraction of a second wrongly. The reader holds it in units of 100 ns.
        assert record.start == peer.getStartdatetime().replace(microsecond=peer.starttime_subsecond // 10)
        expected = sorted(zip(*peer.readAnnotations(), strict=True))
    events = record.events.get("annotation", [])
    assert sorted(text for *_, text in events) == sorted(text for *_, text in expected)
    spans = [time / 1e6 for start, end, _ in events for time in (start, end)]
    assert spans == pytest.approx(
        [t for onset, length, _ in expected for t in (onset, onset + max(length, 0))], abs=3e-6
    )


def test_edf_samples(cli, shared, tmp_path):
    data = shared / "data"
    summary, records = run_import(cli, tmp_path / "out", data / "edf", data / "edf-discontinuous")
    *continuous, with_gaps = records
    assert len(continuous) == 10
    assert any("--events" in note and "Hypnogram" in note for note in summary["notes"])
    for record in continuous:
        # pyedflib refuses a Latin-1 degree sign, and the spaces that BioSemi puts before the number of data records.
        content = bytearray((data / record.fields["folder"] / record.fields["file"]).read_bytes())
        header = slice(256, int(content[184:192]))
        content[236:244], content[header] = content[236:244].lstrip().ljust(8), content[header].replace(b"\xb0", b"o")
        (tmp_path / "peer.edf").write_bytes(content)
        check_edf(record, tmp_path / "peer.edf")
    # pyedflib refuses EDF+D. This one is the file before it with nine of its twenty seconds cut out.
    for name, channel in with_gaps.channels.items():
        whole = continuous[-1].channels[name].values
        assert (len(channel.values), channel.values.count()) == (len(whole), len(whole) * 11 // 20)
        assert (channel.values == whole).all()


def test_edf_as_the_peer_writes_it(cli, tmp_path):
    random = np.random.default_rng(2)
    kinds = {"a.edf": (pyedflib.FILETYPE_EDFPLUS, 16), "b.bdf": (pyedflib.FILETYPE_BDFPLUS, 24)}
    for name, (kind, bits) in kinds.items():
        top, rates, ranges = 2 ** (bits - 1), [10, 20, 30, 0.5], [(-3.2, 3.2), (500, -500), (0, 1e-3), (99999, 99999.1)]
        with pyedflib.EdfWriter(str(tmp_path / name), len(rates), kind) as writer:
            writer.setSignalHeaders(
                [
                    pyedflib.highlevel.make_signal_header(f"s {rate}", "uV", rate, *physical, -top, top - 1)
                    for rate, physical in zip(rates, ranges, strict=True)
                ]
            )
            writer.setStartdatetime(datetime(2031, 2, 28, 23, 59, 58))
            writer.writeSamples([random.integers(-top, top, int(60 * rate), np.int32) for rate in rates], digital=True)
            writer.writeAnnotation(1.25, -1, "é point")
            writer.writeAnnotation(30, 12.5, "span")
    _, records = run_import(cli, tmp_path / "out", tmp_path)
    for record, name in zip(records, kinds, strict=True):
        check_edf(record, tmp_path / name)
    assert [str(c.values.dtype) for c in records[0].channels.values()] == ["float32"] * 3 + ["float64"]


def test_wav(cli, shared, tmp_path):
    sound = np.random.default_rng(3).uniform(-1, 1, (1001, 3))
    subtypes = ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"]
    containers = [("WAV", "LITTLE"), ("WAV", "BIG"), ("WAVEX", "LITTLE"), ("RF64", "LITTLE")]
    for subtype, (container, endian) in itertools.product(subtypes, containers):
        soundfile.write(tmp_path / f"{subtype}-{container}-{endian}.wav", sound, 44100, subtype, endian, container)
    paths = sorted(tmp_path.glob("*.wav")) + sorted((shared / "data" / "wav").glob("*.wav"))
    _, records = run_import(cli, tmp_path / "out", *paths)
    for record, path in zip(records, paths, strict=True):
        if "LAW" in path.name:  # SciPy does not read these
            expected, rate = soundfile.read(path, dtype="int16")
        else:
            rate, expected = wavfile.read(path)
        for channel, column in zip(record.channels.values(), expected.reshape(len(expected), -1).T, strict=True):
            np.testing.assert_array_equal(channel.values, column, err_msg=path.name)
            assert (channel.values.dtype.name, channel.hertz) == (column.dtype.name, rate)


def stacked(records):
    return np.array([[channel.values for channel in record.channels.values()] for record in records])


def test_numpy_samples(cli, shared, tmp_path):
    folder = shared / "data" / "npy"
    _, records = run_import(cli, tmp_path / "out", folder)
    archive = np.load(folder / "Trace.npz")
    assert [record.fields["file"] for record in records] == ["Trace.npz"] * 200 + ["X_train.npy"] * 100
    for name, split in [("Trace.npz", "train"), ("Trace.npz", "test"), ("X_train.npy", "train")]:
        part = [record for record in records if (record.fields["file"], record.fields["split"]) == (name, split)]
        np.testing.assert_array_equal(stacked(part), archive[f"X_{split}"].transpose(0, 2, 1))
        assert [record.fields["label"] for record in part] == archive[f"y_{split}"].tolist()
        assert [list(record.tasks[0].targets) for record in part] == [[str(y)] for y in archive[f"y_{split}"]]


def test_numpy_labels_for_each_step_are_a_channel(cli, tmp_path):
    series = np.random.default_rng(5).random((3, 70))
    np.savez(tmp_path / "a.npz", X=series, y=(series > 0.5).astype(int))
    _, records = run_import(cli, tmp_path / "out", tmp_path / "a.npz")
    assert list(records[0].channels) == ["dim_0", "label"]
    np.testing.assert_array_equal(stacked(records), np.stack([series, series > 0.5], 1))


@pytest.mark.parametrize("axes", ["record,time,channel", "channel,record,time", "time,channel,record"])
def test_numpy_types_and_orders(cli, tmp_path, axes):
    series = np.random.default_rng(4).uniform(0, 120, (2, 3, 17))  # record, channel, time
    order = [["record", "channel", "time"].index(axis) for axis in axes.split(",")]
    dtypes = ["?", "i1", "u1", ">i2", "<u2", ">u4", "<i8", ">u8", "<f2", ">f2", ">f4", "<f8"]
    for i, dtype in enumerate(dtypes):
        array = series.astype(dtype).transpose(order).copy("CF"[i % 2])
        np.savez_compressed(tmp_path / f"{i:02}.npz", X=array)
    _, records = run_import(cli, tmp_path / "out", tmp_path, "--axes", axes, "--freq", "64Hz")
    np.testing.assert_array_equal(stacked(records), np.concatenate([series.astype(dtype) for dtype in dtypes]))
    assert records[0].channels["dim_2"].hertz == 64
