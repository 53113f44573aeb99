"""Triggers, sleep stages, and what an EDF header may tell of a patient."""

import json
from datetime import datetime

import mne
import numpy as np
import pyedflib
import pytest
import soundfile
from imported import read_back, run_import

SECOND = 1_000_000


def write_edf(path, patient="X X X X", recording=None, clock="22.00.00", stages=(), plain=False):
    """Two minutes of signal, or only the stages."""
    kind = pyedflib.FILETYPE_EDF if plain else pyedflib.FILETYPE_EDFPLUS
    with pyedflib.EdfWriter(str(path), 0 if stages else 1, kind) as writer:
        writer.setStartdatetime(datetime(2020, 3, 4))
        if not stages:
            writer.setSignalHeaders([pyedflib.highlevel.make_signal_header("EEG", "uV", 10)])
            writer.writeSamples([np.arange(1200.0) % 50])
        for i, stage in enumerate(stages):
            writer.writeAnnotation(30 * i, 30, stage)
    content = bytearray(path.read_bytes())
    content[8:88], content[176:184] = patient.encode().ljust(80), clock.encode()
    if recording:
        content[88:176] = recording.encode().ljust(80) + b"01.01.85"
    path.write_bytes(content)
    return path


def spans(*stages, first=0):
    return [((first + 30 * i) * SECOND, (first + 30 * i + 30) * SECOND, stage) for i, stage in enumerate(stages)]


@pytest.mark.parametrize(
    ("patient", "plain", "kept"),
    [
        ("P7 U 02-MAY-1951 Ann_Lee", False, {"patient": "P7"}),
        ("P7 f 02-MAY-1951 Ann_Lee", False, {"patient": "P7", "sex": "F"}),
        ("Ann Lee 02-MAY-1951", False, {}),
        ("Ann M Lee born 1951", True, {}),
    ],
)
def test_a_name_is_stored_only_on_request(cli, tmp_path, patient, plain, kept):
    path = write_edf(tmp_path / "a.edf", patient, plain=plain)
    _, [record] = run_import(cli, tmp_path / "out", path)
    assert {name: value for name, value in record.fields.items() if name.startswith(("patient", "sex"))} == kept
    assert not any(b"Lee" in file.read_bytes() for file in (tmp_path / "out").rglob("*.*"))
    _, [record] = run_import(cli, tmp_path / "kept", path, "--keep-patient")
    assert patient in record.fields.values()


def test_a_hidden_date_gives_no_start_and_stages_align_by_the_clock(cli, tmp_path):
    night = write_edf(tmp_path / "a.edf", recording="Startdate X X X X", clock="23.59.30")
    stages = write_edf(tmp_path / "h.edf", recording="Startdate X X X X", clock="00.00.00", stages=["W", "N1"])
    _, [record] = run_import(cli, tmp_path / "out", night, "--events", f"stage={stages}")
    assert (record.start, record.fields["time_of_day"]) == (None, "23:59:30")
    assert record.events["stage"] == spans("W", "N1", first=30)


def test_hypnograms_must_not_overlap(cli, tmp_path):
    night = write_edf(tmp_path / "a.edf")
    first = write_edf(tmp_path / "h1.edf", stages=["W", "N1"])
    rival = write_edf(tmp_path / "h2.edf", clock="22.00.30", stages=["N2", "N2"])
    later = write_edf(tmp_path / "k.edf", clock="22.01.00", stages=["N2", "R"])
    for flags in (
        ["--events", f"stage={tmp_path}/h*.edf"],
        ["--events", f"stage={first}", "--events", f"stage={rival}"],
    ):
        error = cli("import", night, *flags, "--dry-run", status=1).stderr
        assert all(word in error for word in ("h1.edf", "h2.edf", "overlap"))
    _, [record] = run_import(cli, tmp_path / "out", night, "--events", f"stage={first}", "--events", f"stage={later}")
    assert record.events["stage"] == spans("W", "N1", "N2", "R")
    edit = ["edit", tmp_path / "out", "-o", tmp_path / "edited", "--events"]
    assert "overlap those in the dataset" in cli(*edit, f"stage={rival}", status=1).stderr
    cli(*edit, f"second_opinion={rival}")


@pytest.mark.parametrize(
    "content",
    [
        "0\n1\n1\n5\n",
        "[hypnogram]\r\n0\r\n1\r\n1\r\n5\r\n\r\n",
        "\ufeffSleep stage\n0\n1\n1\n5",
        "epoch,stage\n1,0\n2,1\n3,1\n4,5\n",
        "onset\tstage\n0\t0\n30\t1\n60\t1\n90\t5\n",
    ],
)
def test_a_stage_on_each_line(cli, tmp_path, content):
    night = write_edf(tmp_path / "a.edf")
    (tmp_path / "a.txt").write_text(content, newline="")
    _, [record] = run_import(cli, tmp_path / "out", night, "--events", f"stage={tmp_path}/a.txt", "--epoch", "30s")
    assert record.events["stage"] == spans("0", "1", "1", "5")


def test_lines_of_stages_that_are_unclear(cli, tmp_path):
    command = ["import", write_edf(tmp_path / "a.edf"), "--dry-run", "--events", f"stage={tmp_path}/a.txt"]
    (tmp_path / "a.txt").write_text("W\nN1\n\nN2\n")
    assert "--epoch 30s" in cli(*command, status=1).stderr
    assert "line 3 is empty" in cli(*command, "--epoch", "30s", status=1).stderr


def scored(**parts):
    return "<ScoredEvent>" + "".join(f"<{tag}>{text}</{tag}>" for tag, text in parts.items()) + "</ScoredEvent>"


NSRR = f"""<?xml version="1.0" encoding="UTF-8" standalone="no"?>
<PSGAnnotation><EpochLength>30</EpochLength><ScoredEvents>
{scored(EventType="", EventConcept="Recording Start Time", Start=0, Duration=120.0, ClockTime="00.00.00 22.00.00")}
{scored(EventType="Respiratory|Respiratory", EventConcept="Hypopnea|Hypopnea", Start=40.5, Duration=12.1)}
{scored(EventType="Stages|Stages", EventConcept="Wake|0", Start=0.0, Duration=30.0)}
{scored(EventType="Stages|Stages", EventConcept="REM sleep|5", Start=30.0, Duration=30.0)}
</ScoredEvents></PSGAnnotation>"""
PROFUSION = f"""<?xml version="1.0" encoding="windows-1252"?><CMPStudyConfig><EpochLength>30</EpochLength>
<ScoredEvents>{scored(Name="Hypopnea", Start=40.5, Duration=12.1, Input="NEW AIR")}</ScoredEvents>
<SleepStages><SleepStage>0</SleepStage><SleepStage>5</SleepStage></SleepStages></CMPStudyConfig>"""


@pytest.mark.parametrize(
    ("ending", "content", "other"), [("nsrr", NSRR, "respiratory"), ("profusion", PROFUSION, "scored")], ids=["a", "b"]
)
def test_nsrr(cli, tmp_path, ending, content, other):
    nights = [write_edf(tmp_path / f"shhs1-{i}.edf") for i in (1, 2)]
    (tmp_path / f"shhs1-2-{ending}.xml").write_text(content)
    _, records = run_import(cli, tmp_path / "out", *nights, "--events", f"stage={tmp_path}/*.xml")
    assert records[0].events == {}
    assert records[1].events == {"stage": spans("Wake", "REM sleep"), other: [(40_500_000, 52_600_000, "Hypopnea")]}


def check_triggers(cli, target, path):
    _, [record] = run_import(cli, target, path, "--triggers", "Status")
    raw = mne.io.read_raw_bdf(path, verbose="error")
    found = mne.find_events(raw, shortest_event=1, verbose="error")
    times = found[:, 0] * SECOND // int(raw.info["sfreq"])
    assert record.events["Status"] == [(time, time, str(code)) for time, code in zip(times, found[:, 2], strict=True)]
    assert "Status" not in record.channels
    return found


def test_biosemi_triggers(cli, shared, tmp_path):
    path = shared / "data" / "edf" / "test.bdf"
    assert check_triggers(cli, tmp_path / "out", path).tolist() == [[589, 0, 128]]
    assert "there is no channel" in cli("import", path, "--triggers", "STI", "--dry-run", status=1).stderr


def test_triggers_as_mne_finds_them(cli, tmp_path):
    random = np.random.default_rng(0)
    codes = np.repeat(random.choice([0, 0, 1, 7, 255], 20_480), 5) | -(1 << 23) | 1 << 20
    with pyedflib.EdfWriter(str(tmp_path / "a.bdf"), 2, pyedflib.FILETYPE_BDF) as writer:
        limits = (-262144, 262143, -(1 << 23), (1 << 23) - 1)
        writer.setSignalHeaders([pyedflib.highlevel.make_signal_header(n, "", 2048, *limits) for n in ("Cz", "Status")])
        writer.writeSamples([codes.astype("i4")] * 2, digital=True)
    assert len(check_triggers(cli, tmp_path / "out", tmp_path / "a.bdf")) > 1000


def test_triggers_and_events_of_files_that_continue_each_other(cli, tmp_path):
    (tmp_path / "events").mkdir()
    days = [tmp_path / f"{day}.csv" for day in (1, 2, 3)]
    for day, path in enumerate(days, 1):
        path.write_text(f"time,code,x\n2024-01-0{day} 00:00,0,1.5\n2024-01-0{day} 12:00,{day},2.5\n")
        (tmp_path / "events" / path.name).write_text(f"start,label\n2024-01-0{day} 01:00,{day}\n")
    flags = ("--concat", "--triggers", "code", "--events", f"alarm={tmp_path / 'events'}")
    _, [whole] = run_import(cli, tmp_path / "whole", *days, *flags)
    for name, hour in [("code", 12), ("alarm", 1)]:
        onsets = [(24 * day + hour) * 3600 * SECOND for day in range(3)]
        assert whole.events[name] == [(onset, onset, str(day)) for day, onset in enumerate(onsets, 1)]
    cli("import", days[0], *flags, "-o", tmp_path / "first")
    (quiet := tmp_path / "4.csv").write_text("time,code,x\n")
    assert "nothing was added" in cli("edit", tmp_path / "first", "--add", quiet, "-o", tmp_path / "same").stderr
    cli("edit", tmp_path / "first", "--add", *days[1:], "-o", tmp_path / "added")
    assert read_back(tmp_path / "added")[0].events == whole.events

    (tmp_path / "events" / "2.csv").write_text("start_s,label\n3600,2\n")
    for command in [("import", *days, *flags), ("edit", tmp_path / "first", "--add", days[1])]:
        assert "give them dates" in cli(*command, "-o", tmp_path / "refused", status=1).stderr


def test_samples_after_a_stale_wav_size_get_a_note(cli, tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.linspace(-1, 1, 1000), 8000, "PCM_16")
    whole = path.read_bytes()
    for tail, noted in [(b"LIST\x04\0\0\0INFO", False), (whole[44:], True), (bytes(600), True)]:
        path.write_bytes(whole + tail)
        notes = json.loads(cli("import", path, "--dry-run", "--json").stdout)["notes"]
        assert any(f"{len(tail)} bytes after the samples" in note for note in notes) == noted


@pytest.mark.parametrize(("subtype", "dtype"), [("PCM_S8", "int16"), ("PCM_16", "int16"), ("PCM_24", "int32")])
def test_flac(cli, tmp_path, subtype, dtype):
    soundfile.write(path := tmp_path / "a.flac", np.random.default_rng(3).uniform(-1, 1, (20_001, 2)), 44100, subtype)
    expected, rate = soundfile.read(path, dtype=dtype)
    _, [record] = run_import(cli, tmp_path / "out", tmp_path)
    for channel, column in zip(record.channels.values(), expected.T, strict=True):
        np.testing.assert_array_equal(channel.values, column)
        assert (channel.values.dtype.name, channel.hertz) == (dtype, rate)
    path.write_bytes(path.read_bytes()[:-3000])
    assert "--keep-partial" in cli("import", path, "--dry-run", status=1).stderr
    _, [record] = run_import(cli, tmp_path / "part", path, "--keep-partial")
    np.testing.assert_array_equal(record.channels["audio_1"].values, expected[:16384, 1])


def test_units_survive_the_other_encoding(cli, tmp_path):
    path = write_edf(tmp_path / "a.edf", plain=True)
    whole = path.read_bytes()
    (tmp_path / "r.dat").write_bytes(bytes(8))
    for unit, long in [("µV", "microvolt"), ("°C", "degree_Celsius")]:
        for encoding in ("utf-8", "cp1252"):
            path.write_bytes(whole.replace(b"uV      ", unit.encode(encoding).ljust(8), 1))
            (tmp_path / "r.hea").write_text(f"r 1 100 4\nr.dat 16 200/{unit} 16 0 0 0 0 x\n", encoding)
            summary = json.loads(cli("import", tmp_path, "--dry-run", "--json").stdout)
            assert [channel["unit"] for channel in summary["channels"]] == [long, long]
    (tmp_path / "r.hea").write_text("r 1 100 4\nr.dat 16 200 16 0 0 0 0 温度\n", "shift_jis")
    assert "温度" in cli("import", tmp_path / "r.hea", "--dry-run", "--encoding", "shift_jis").stdout
