"""Tables import with the values and times that pandas and PyArrow read, as timenet reads them back."""

import datetime as dt
import decimal
import json
import re
import shlex
import tarfile
from collections import namedtuple
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
import timeloom
from timenet.reader import TimeFReader
from timenet.registry import DatasetVersion

FAULTS = Path(__file__).parent / "faults"
Channel = namedtuple("Channel", "values times dtype")  # times are Unix microseconds, or else steps


@pytest.fixture
def load(cli, tmp_path):
    """Import, and return each record as its fields and its channels."""

    def run(*arguments):
        cli("import", *arguments, "-o", tmp_path / "out", "--force")
        with TimeFReader(DatasetVersion.open_local(tmp_path / "out")) as reader:
            reader.verify()
            return [
                ({a.key: a.value for a in record.annotations}, {s.name: channel_of(record, s) for s in record.signals})
                for record in reader.read().records
            ]

    return run


def channel_of(record, signal):
    axis, steps = signal.time_axis, np.arange(signal.n_values)
    if axis.axis_type == "regular":
        steps = (steps + axis.start_index) * axis.period_us.numerator // axis.period_us.denominator
    elif axis.axis_type == "irregular":
        steps = signal.time_offsets_us()
    return Channel(signal.to_arrow().to_pylist(), (steps + (record.start_time or 0)).tolist(), signal.spec.dtype)


def micros(times):
    return pd.DatetimeIndex(times).as_unit("us").asi8.tolist()


def assert_frame(channels, frame, times=None):
    assert set(channels) == set(frame.columns)
    for name, found in channels.items():
        assert found.values == [None if pd.isna(value) else value for value in frame[name].tolist()], name
        assert found.times == (list(range(len(frame))) if times is None else micros(times)), name


def assert_table(channels, frame, time):
    frame = frame.assign(**{time: pd.to_datetime(frame[time])}).sort_values(time, kind="stable")
    assert_frame(channels, frame.drop(columns=time), frame[time])


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("ETTh1.csv", "date"),
        ("S06R02E0.csv", "timestamp"),
        ("co2-concentration.csv", "Date"),
        ("datatest.txt", "date"),
        ("machine_temperature_system_failure.csv", "timestamp"),
        ("nyc_taxi.csv", "timestamp"),
        ("speed_7578.csv", "timestamp"),
    ],
)
def test_real_wide_tables_need_no_flag(load, shared, name, time):
    path = shared / "data/csv" / name
    [(_, channels)] = load(path)
    assert_table(channels, pd.read_csv(path), time)


def test_real_long_table(load, shared):
    path = shared / "data/csv/weather.csv"
    groups = pd.read_csv(path).groupby("location", sort=False)
    for (fields, channels), (location, frame) in zip(load(path, "--series", "location"), groups, strict=True):
        assert fields["location"] == location
        assert channels["weather"].dtype == "enum"
        assert_table(channels, frame.drop(columns="location"), "date")


@pytest.mark.parametrize(
    ("name", "time", "freq", "alias"),
    [("co2-concentration.csv", "Date", "1mo", "MS"), ("S06R02E0.csv", "timestamp", "64Hz", "15625us")],
)
def test_real_tables_on_a_grid(load, shared, name, time, freq, alias):
    frame = pd.read_csv(shared / "data/csv" / name, index_col=time, parse_dates=True)
    grid = pd.date_range(frame.index[0], frame.index[-1] + pd.Timedelta("1ms"), freq=alias, unit="us")
    [(_, channels)] = load(shared / "data/csv" / name, "--freq", freq)
    frame.index = frame.index.as_unit("us")
    assert_frame(channels, frame.reindex(grid, method="nearest", tolerance=pd.Timedelta("1ms")), grid)


def data_lines(path):
    return [line for line in path.read_text("latin-1").split("@data")[1].splitlines() if line.strip()]


def test_real_ts_and_ucr_files(load, shared):
    for problem in sorted({path.name.rsplit("_", 1)[0] for path in (shared / "data/ts").glob("*.ts")}):
        paths = sorted((shared / "data/ts").glob(f"{problem}_*.ts"))
        cases = [(path.stem.rsplit("_", 1)[1].lower(), line) for path in paths for line in data_lines(path)]
        for (fields, channels), (split, line) in zip(load(*paths), cases, strict=True):
            body, label = line.rsplit(":", 1)
            assert (fields["split"], fields["label"]) == (split, float(label) if "Covid" in problem else label)
            if body.startswith("("):
                frame = pd.DataFrame([pair.split(",") for pair in body[1:-1].split("),(")], columns=["time", "dim_0"])
                assert_table(channels, frame.astype({"dim_0": float}), "time")
            else:
                expected = {f"dim_{i}": list(map(float, part.split(","))) for i, part in enumerate(body.split(":"))}
                assert {name: found.values for name, found in channels.items()} == expected
    path = shared / "data/tsv/GunPoint_TRAIN.tsv"
    found = [[fields["label"], *channels["dim_0"].values] for fields, channels in load(path)]
    assert found == np.loadtxt(path).tolist()


@pytest.mark.parametrize(
    ("name", "step"),
    [("m1_yearly_dataset", {"years": 1}), ("sample", {"weeks": 1}), ("UnitTest_Tsf_Loader_no_start_timestamp", None)],
)
def test_real_tsf_files(load, shared, name, step):
    path = shared / f"data/tsf/{name}.tsf"
    for (fields, channels), line in zip(load(path), data_lines(path), strict=True):
        series, *start, text = line.split(":")
        frame = pd.DataFrame({"value": list(map(float, text.split(",")))})
        first = step and dt.datetime.strptime(start[0], "%Y-%m-%d %H-%M-%S")
        freq = step and (pd.DateOffset(**step) if "years" in step else pd.Timedelta(**step))
        assert fields["series_name"] == series
        assert_frame(channels, frame, step and pd.date_range(first, periods=len(frame), freq=freq))


def test_real_gluonts_folder(load, shared):
    folder = shared / "data/gluonts/exchange_rate_nips"
    entries = map(json.loads, (folder / "train/train.json").read_text().splitlines())
    for (fields, channels), entry in zip(load(folder), entries, strict=True):
        assert fields["split"] == "train"
        days = pd.bdate_range(entry["start"], periods=len(entry["target"]))
        assert_frame(channels, pd.DataFrame({"target": entry["target"]}), days)


def mixed_frame(times):
    random, n = np.random.default_rng(len(times)), len(times)
    frame = pd.DataFrame(
        {
            "when": times,
            "wild": random.standard_normal(n) * 10.0 ** random.integers(-30, 15, n),
            "gappy": np.where(random.random(n) < 0.3, np.nan, random.random(n).round(3)),
            "count": random.integers(-(2**31), 2**31, n),
            "big": random.integers(0, 2**49, n),
            "on": random.random(n) < 0.5,
            "state": random.choice(["idle", "läuft", 'said "no", twice', "two\nlines"], n),
            "remark": [f"remark {i}" for i in range(n)],
        }
    )
    return frame.sample(frac=1, random_state=0)


ACROSS_DST = pd.date_range("2021-10-12", periods=1500, freq="25min", tz="Europe/Berlin")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sep": ";", "decimal": ",", "encoding": "cp1252", "date_format": "%d.%m.%Y %H:%M%z", "na_rep": "#N/A"},
        {"sep": "\t", "encoding": "utf-16", "date_format": "%m/%d/%Y %I:%M:%S %p %Z", "index": False},
        {"sep": "|", "quoting": 1, "lineterminator": "\r\n", "date_format": "%a, %d %b %Y %H:%M:%S %z"},
        {"sep": " ", "na_rep": "NA", "index_label": False, "quoting": 2, "compression": "gzip"},
    ],
)
def test_csv_as_pandas_writes_it(load, tmp_path, options):
    frame, path = mixed_frame(ACROSS_DST), tmp_path / ("log.csv.gz" if "compression" in options else "log.csv")
    frame.to_csv(path, **options)
    [(_, channels)] = load(path, *(["--encoding", "cp1252"] if options.get("encoding") == "cp1252" else []))
    assert_table(channels, frame, "when")
    dtypes = [channels[name].dtype for name in frame.columns[1:]]
    assert dtypes == ["float64", "float64", "int32", "float64", "bool", "enum", "str"]


def test_local_times_in_a_named_zone(load, tmp_path):
    frame = pd.DataFrame({"when": ACROSS_DST, "v": range(len(ACROSS_DST))})
    frame.to_csv(tmp_path / "log.csv", date_format="%Y-%m-%d %H:%M")
    [(_, channels)] = load(tmp_path / "log.csv", "--timezone", "Europe/Berlin")
    assert_table(channels, frame, "when")


def test_workbook(load, tmp_path):
    path = tmp_path / "log.xlsx"
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame({"Read me": ["Exported today"]}).to_excel(writer, sheet_name="Notes", index=False)
        frame = mixed_frame(pd.date_range("1899-12-31 23:00", periods=300, freq="3001h") + pd.Timedelta("1D 250ms"))
        frame.to_excel(writer, sheet_name="Log", startrow=2, startcol=1, index=False)
        writer.sheets["Log"]["B1"] = "Machine log"
    [(_, channels)] = load(path)
    assert_table(channels, pd.read_excel(path, sheet_name="Log", header=2).iloc[:, 1:], "when")


def test_workbook_of_1904_with_date_and_time_apart(load, cli, tmp_path):
    book = openpyxl.Workbook()
    book.epoch = openpyxl.utils.datetime.CALENDAR_MAC_1904
    for row in (
        ["Date", "Time", "v"],
        [dt.date(2020, 1, 1), dt.time(23), 1.234],
        [dt.date(2020, 1, 2), dt.time(), "#N/A"],
    ):
        book.active.append(row)
    book.save(tmp_path / "log.xlsx")
    [(_, channels)] = load(tmp_path / "log.xlsx")
    assert_frame(channels, pd.DataFrame({"v": [1.234, None]}), ["2020-01-01 23:00", "2020-01-02 00:00"])
    for row in ([], [dt.date(2020, 1, 2), dt.time(1), 2], [dt.date(2020, 1, 2), dt.time(2), "about 3"]):
        book.active.append(row)
    book.save(tmp_path / "log.xlsx")
    assert "row 6, column 3 (v)" in cli("import", tmp_path / "log.xlsx", "--dry-run", status=1).stderr


def write_stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=2)


WRITERS = {
    "a.parquet": lambda table, path: pyarrow.parquet.write_table(table, path, row_group_size=max(2, len(table) // 3)),
    "a.feather": pyarrow.feather.write_feather,
    "a.arrow": write_stream,
}


@pytest.mark.parametrize("name", WRITERS)
def test_data_frames_keep_their_types(load, tmp_path, name):
    frame = mixed_frame(ACROSS_DST[:400]).astype({"state": "category", "wild": "float32"})
    frame["small"] = pd.array([None, 200] * 200, "UInt8")
    frame["unit"] = ["007", "8"] * 200
    WRITERS[name](pa.Table.from_pandas(frame), tmp_path / name)
    groups = frame.groupby("unit", sort=False)
    for (fields, channels), (unit, group) in zip(load(tmp_path / name, "--series", "unit"), groups, strict=True):
        assert fields["unit"] == unit
        assert_table(channels, group.drop(columns="unit"), "when")
        assert [channels[name].dtype for name in ("wild", "small", "count")] == ["float32", "uint8", "int32"]


@pytest.mark.parametrize("freq", ["M", "Q", "D", "h", "W", "W-WED", "Q-MAR", "Y-JUN"])
def test_period_index(load, tmp_path, freq):
    frame = pd.DataFrame({"v": [1.0, 2.0, 3.0]}, index=pd.period_range("1969-12", periods=3, freq=freq))
    frame.to_parquet(tmp_path / "a.parquet")
    assert_frame(load(tmp_path / "a.parquet")[0][1], frame, frame.index.to_timestamp())


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_durations_in_parquet(load, tmp_path, unit):
    elapsed = pd.to_timedelta([0, 2, 5], unit="s").as_unit(unit)
    pd.DataFrame({"v": [1.5, 2, 3]}, elapsed).to_parquet(tmp_path / "a.parquet")
    lists = {"elapsed": pa.array([list(elapsed)], pa.list_(pa.duration(unit))), "v": [[1.5, 2, 3]]}
    pyarrow.parquet.write_table(pa.table(lists), tmp_path / "b.parquet")
    found = [channels["v"][:2] for _, channels in load(tmp_path / "a.parquet", tmp_path / "b.parquet")]
    assert found == [([1.5, 2, 3], [0, 2_000_000, 5_000_000])] * 2


@pytest.mark.parametrize("name", WRITERS)
def test_an_index_that_pandas_stores_as_a_range(load, tmp_path, name):
    frame = pd.DataFrame({"v": [1.5, 2, 3, 4, 5]}, pd.RangeIndex(2000, 2009, 2, name="year"))
    table = pa.Table.from_pandas(frame)
    WRITERS[name](table, tmp_path / name)
    WRITERS[name](table.slice(2), tmp_path / f"cut-{name}")
    (_, whole), (_, cut) = load(tmp_path / name, tmp_path / f"cut-{name}")
    assert_frame(whole, frame, frame.index.astype(str))
    assert_frame(cut, frame.iloc[2:])


@pytest.mark.parametrize(("freq", "zone"), [("B", "Asia/Tokyo"), ("ME", "Europe/Berlin"), ("MS", "America/Asuncion")])
def test_a_grid_follows_the_calendar_of_its_zone(load, tmp_path, freq, zone):
    grid = pd.date_range("2024-01-01", periods=12, freq=freq, tz=zone, name="date")
    frame = pd.DataFrame({"v": np.arange(12) + 0.5}, grid).drop(grid[3])
    frame.to_parquet(tmp_path / "a.parquet")
    frame.tz_localize(None).to_csv(tmp_path / "a.csv")
    for arguments in [(tmp_path / "a.parquet",), (tmp_path / "a.csv", "--timezone", zone)]:
        assert_frame(load(*arguments, "--freq", freq)[0][1], frame.reindex(grid), grid)


@pytest.mark.parametrize("members", [["min", "max"], ["A", "Bc", "Cd", "De"]])
def test_two_rows_of_names(load, tmp_path, members):
    days = pd.date_range("2024-01-01", periods=6, name="date")
    columns = pd.MultiIndex.from_product([["Oslo", "Bergen"], members], names=["site", "kind"])
    frame = pd.DataFrame(np.random.default_rng(0).random((6, len(columns))).round(3), days, columns)
    frame.to_excel(tmp_path / "a.xlsx")
    frame.to_csv(tmp_path / "a.csv")
    for _, channels in load(tmp_path / "a.xlsx", tmp_path / "a.csv"):
        assert_frame(channels, frame.set_axis(columns.map(" ".join), axis=1), days)


@pytest.mark.parametrize("levels", [["site", "date"], ["date", "site"]])
def test_cells_merged_over_rows(load, tmp_path, levels):
    days = pd.date_range("2024-01-01", periods=3)
    frame = pd.DataFrame({"v": np.arange(6) + 0.5}, pd.MultiIndex.from_product([["a", "b"], days]))
    frame = frame.rename_axis(["site", "date"])
    frame.reorder_levels(levels).sort_index().to_excel(tmp_path / "a.xlsx")
    for (fields, channels), site in zip(load(tmp_path / "a.xlsx", "--series", "site"), "ab", strict=True):
        assert fields["site"] == site
        assert_frame(channels, frame.loc[site], days)


def test_stored_numbers_beside_numbers_as_text(load, cli, tmp_path):
    def write(*cells):
        pd.DataFrame({"time_s": [0, 0.125, 0.25], "v": cells}).to_excel(tmp_path / "a.xlsx", index=False)
        return tmp_path / "a.xlsx"

    assert "0.05" in cli("import", write(0.05, "6%", 0.07), "--dry-run", status=1).stderr
    assert "--decimal" in cli("import", write(1.234, "2,5", "1.000"), "--dry-run", status=1).stderr
    [(_, channels)] = load(tmp_path / "a.xlsx", "--decimal", ",")
    assert channels["v"][:2] == ([1.234, 2.5, 1000], [0, 125_000, 250_000])


def test_a_date_and_a_duration_since_its_midnight(load, tmp_path):
    frame = pd.DataFrame({"date": pd.Timestamp("2024-01-01"), "time": pd.to_timedelta([0, 1.5, 24], "h"), "v": 1.5})
    frame.to_parquet(tmp_path / "a.parquet")
    book = openpyxl.Workbook()
    for row in [frame.columns, *frame.itertuples(index=False)]:
        book.active.append(list(row))
    book.save(tmp_path / "a.xlsx")
    for _, channels in load(tmp_path / "a.parquet", tmp_path / "a.xlsx"):
        assert_frame(channels, frame[["v"]], frame["date"] + frame["time"])


def test_what_a_sheet_leaves_open_is_told(cli, tmp_path):
    book = openpyxl.Workbook()
    book.epoch = openpyxl.utils.datetime.CALENDAR_MAC_1904
    for row in (["a", "b"], [43830, 1], [], [43832, 3]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    arguments = ("import", tmp_path / "a.xlsx", "--dry-run")
    assert "later steps move up" in cli(*arguments).stderr
    assert "1904" in cli(*arguments, "--time", "a", "--date-format", "excel", status=1).stderr


def test_a_partitioned_folder(load, tmp_path):
    pd.DataFrame({"site": list("aabb"), "v": [1, 2, 3, 4]}).to_parquet(tmp_path / "log", partition_cols=["site"])
    records = load(tmp_path / "log", "--fields", "site=(?P<site>[^/]+)")
    assert [(fields["site"], channels["v"].values) for fields, channels in records] == [("a", [1, 2]), ("b", [3, 4])]


def test_rarer_arrow_types(load, cli, tmp_path):
    days = [dt.date(2020, 1, 2), dt.date(2020, 1, 3)]
    table = pa.table(
        {
            "day": days,
            "price": [decimal.Decimal("1.10"), None],
            "half": np.array([0.1, 2], np.float16),
            "place": [{"x": 1.5, "name": "a"}, None],
            "blob": [b"\x00", b"\x01"],
            "nothing": [None, None],
        }
    )
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    expected = {"price": [1.1, None], "half": table["half"].to_pylist(), "nothing": [None, None]}
    expected |= {"place.x": [1.5, None], "place.name": ["a", None]}
    assert_frame(load(tmp_path / "a.parquet")[0][1], pd.DataFrame(expected), days)
    pyarrow.parquet.write_table(pa.table({"n": [1, 2**53 + 1]}), tmp_path / "b.parquet")
    message = cli("import", tmp_path / "b.parquet", "--dry-run", status=1).stderr
    assert "row 2, column 1 (n)" in message and "9007199254740993" in message and "--round-integers" in message


@pytest.mark.parametrize("name", WRITERS)
def test_series_as_chronos_stores_them(load, tmp_path, name):
    times = [pd.date_range(f"20{i:02}-01-31", periods=3 + i, freq="ME") for i in range(5)]
    targets = [[None if k == 1 else i + k / 4 for k in range(len(stamps))] for i, stamps in enumerate(times)]
    columns = {
        "id": [f"T{i}" for i in range(5)],
        "timestamp": pa.array([list(stamps) for stamps in times], pa.list_(pa.timestamp("ms"))),
        "target": pa.array(targets, pa.large_list(pa.float32())),
    }
    WRITERS[name](pa.table(columns), tmp_path / name)
    for i, (fields, channels) in zip(range(5), load(tmp_path / name), strict=True):
        assert fields["id"] == f"T{i}"
        assert_frame(channels, pd.DataFrame({"target": targets[i]}), times[i])


@pytest.mark.parametrize("name", WRITERS)
def test_series_as_hugging_face_stores_them(load, tmp_path, name):
    starts = [dt.datetime(2020, 1, day, 9, 30) for day in (1, 2, 3)]
    targets = np.arange(3 * 2 * 4, dtype=np.float32).reshape(3, 2, 4)
    columns = {
        "item_id": ["a", "b", "c"],
        "start": pa.array(starts, pa.timestamp("s")),
        "freq": ["15T"] * 3,
        "target": pa.array(targets.tolist(), pa.list_(pa.list_(pa.float32()), 2)),
        "feat_static_cat": pa.array([[0], [1], [2]], pa.list_(pa.uint64())),
        "feat_dynamic_real": pa.array([None] * 3, pa.list_(pa.list_(pa.float32()))),
    }
    WRITERS[name](pa.table(columns), tmp_path / name)
    for i, (fields, channels) in zip(range(3), load(tmp_path / name), strict=True):
        assert (fields["item_id"], list(fields["feat_static_cat"])) == ("abc"[i], [str(i)])
        frame = pd.DataFrame({"target_0": targets[i, 0], "target_1": targets[i, 1]})
        assert_frame(channels, frame, pd.date_range(starts[i], periods=4, freq="15min"))


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_joined_tables(load, tmp_path, suffix):
    (tmp_path / "s06.csv").write_text("v\n1\n2\n")
    labels = pd.DataFrame({"subject": [5, 6], "height": [1.5, 1.875], "smoker": [False, True], "town": ["a", "Umeå"]})
    getattr(labels, "to_excel" if suffix == "xlsx" else f"to_{suffix}")(tmp_path / f"labels.{suffix}")
    arguments = ("--fields", r"(?P<subject>\d+)", "--join", tmp_path / f"labels.{suffix}", "--on", "subject")
    [(fields, _)] = load(tmp_path / "s06.csv", *arguments)
    assert fields == {"file": fields["file"], "subject": 6, "height": 1.875, "smoker": True, "town": "Umeå"}


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_cut_short_is_refused(cli, tmp_path, name):
    WRITERS[name](pa.table({"v": np.arange(1000.0)}), tmp_path / name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-100])
    assert "cut short" in cli("import", tmp_path / name, "-o", tmp_path / "out", status=1).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("ending", "codec"), [("tar.bz2", "bz2"), ("tar.zst", "zstd"), ("tgz", "gzip")])
def test_a_compressed_tar_reads_like_its_folder(load, tmp_path, ending, codec):
    folder = tmp_path / "Messungen März"
    folder.mkdir()
    for n, name in enumerate(["b 2.csv", "患者.csv", "a.CSV"]):
        (folder / name).write_text(f"time;v\n13.03.2024 10:00;{n},5\n13.03.2024 10:10;7\n")
    (folder / "README.txt").write_text("Measured by us.\n")
    archive = tmp_path / f"data.{ending}"
    with pa.CompressedOutputStream(str(archive), codec) as packed, tarfile.open(fileobj=packed, mode="w|") as tar:
        tar.add(folder, folder.name)
    records = load(archive)
    assert [(fields["file"], channels["v"].values) for fields, channels in records] == [
        ("a.CSV", [2.5, 7]),
        ("b 2.csv", [0.5, 7]),
        ("患者.csv", [1.5, 7]),
    ]


@pytest.mark.parametrize("names", [["1.1", "1.10"], ["7", "NA"]])
def test_names_of_series_stay_text_where_numbers_would_lose_them(load, tmp_path, names):
    (tmp_path / "long.csv").write_text("id,v\n" + "".join(f"{name},1\n" for name in names))
    assert [fields["id"] for fields, _ in load(tmp_path / "long.csv", "--series", "id")] == names


@pytest.mark.parametrize("codes", ["1,2", "100,200"])
def test_a_joined_list_of_codes_is_no_number_and_a_repeated_column_is_kept(load, tmp_path, codes):
    (tmp_path / "s1.csv").write_text("v\n1\n2\n")
    (tmp_path / "labels.csv").write_text(f'file,dx,weight,weight\ns1,"{codes}",70.5,71.5\n')
    [(fields, _)] = load(tmp_path / "s1.csv", "--join", tmp_path / "labels.csv", "--on", "file", "--list", "dx")
    assert (list(fields["dx"]), fields["weight"], fields["weight_2"]) == (codes.split(","), 70.5, 71.5)


def advice(message):
    """The flags with values that a message gives, up to its alternative."""
    start = re.search(r"(give|as in|with|again;) --", message).start()
    first = re.split(r",? or |, and ", message[start:])[0]
    return [
        word for flag in re.findall(r"""--[a-z-]+ (?:'[^']*'|"[^"]*"|[^\s,;]+)""", first) for word in shlex.split(flag)
    ]


@pytest.mark.parametrize(
    ("name", "flags", "channel", "values", "start"),
    [
        ("buoy.txt", [], "WSPD", [7.5, 7.6, 7.7, None, 7.9], "2022-01-01 00:50"),
        ("autumn_hour.csv", [], "n", list(range(16)), "2024-10-26 23:00"),
        ("uptime.csv", [], "x", [0, 0.1, 0.2, 0.3, 0.4, 0.5], None),
        ("year_63.csv", [], "flow", [10, 11, 12, 13, 14], "1963-11-25"),
    ],
)
def test_the_flags_that_an_error_gives_work(load, cli, name, flags, channel, values, start):
    message = cli("import", FAULTS / name, *flags, "--dry-run", status=1).stderr
    [(_, channels)] = load(FAULTS / name, *flags, *advice(message))
    assert channels[channel].values[: len(values)] == values
    assert start is None or channels[channel].times[:1] == micros([start])
    if name == "buoy.txt":
        assert pd.Series(channels["WVHT"].values).mean() == pytest.approx(1.26, abs=0.005)


@pytest.mark.parametrize(
    ("rows", "flags", "values", "times"),
    [
        ("date,v 01/02/2024,1 02/02/2024,2", [], [1, 2], ["2024-02-01", "2024-02-02"]),
        ("date,v 45292,1 45293,2", [], [1, 2], ["2024-01-01", "2024-01-02"]),
        ("time,v 2024010110,1 2024010111,2", [], [1, 2], ["2024-01-01 10:00", "2024-01-01 11:00"]),
        ("time,v 202412,1 202501,2", ["--time", "time"], [1, 2], ["2024-12-01", "2025-01-01"]),
        ("time,v,time,w 2024-01-01,1,2024-01-01,2", [], [1], ["2024-01-01"]),
        ("time,v 23:10,1 47:37,2", [], [1, 2], None),
        ("timestamp,v 323456000,1 323456020,2", [], [1, 2], None),
        ('v "1,234" "2,345"', [], [1234, 2345], None),
        ("v 1 999 999 2", [], [1, None, None, 2], None),
        ("time_s,v 650,1 652,2 654,3 1,4 3,5 5,6", [], [1, 2, 3, 4, 5, 6], None),
        ("time_s,k,v 0,7,1 1,7,2 2,7,3 0,8,4 1,8,5 2,8,6 0,9,7 1,9,8 2,9,9", [], [1, 2, 3], None),
        ("time_s,id,k,v 0,x,a,1 0,x,b,2 1,x,a,3 1,x,b,4", ["--series", "id"], [1, 3], None),
        ("time_s,tag,value 0,v,1.5 1,v,Timeout 2,v,2", ["--pivot", "tag=value"], [1.5, None, 2], None),
    ],
)
def test_the_first_advice_of_each_error_works(load, cli, tmp_path, rows, flags, values, times):
    (tmp_path / "a.csv").write_text(rows.replace(" ", "\n") + "\n")
    message = cli("import", tmp_path / "a.csv", *flags, "--dry-run", status=1).stderr
    found = load(tmp_path / "a.csv", *flags, *advice(message))[0][1]["v"]
    assert found.values == values
    assert times is None or found.times == micros(times)


@pytest.mark.parametrize(
    ("name", "flags", "channel", "values", "start"),
    [
        ("wind.csv", ["--missing", "wind_speed=99"], "wind_speed", [7, None, 7.2, 7.3, 7.4, 7.5], "2024-01-01"),
        ("wind.csv", ["--missing", "wind_speed=99"], "wind_dir", list(range(96, 102)), "2024-01-01"),
        ("two_sensors.csv", [], "state", [20.1, 21.1, 22.1, 23.1, 24.1], "2024-01-13 10:00:07"),
        (
            "two_sensors.csv",
            ["--pivot", "entity_id=state"],
            "sensor.power",
            list(range(1500, 1505)),
            "2024-01-13 10:00:31",
        ),
        ("daily_offsets.csv", ["--freq", "1d"], "kwh", list(range(10, 24)), "2024-03-24 23:00"),
        ("zone_in_name.csv", [], "v", [0, 1, 2, 3], "2024-07-01"),
        ("steps_shuffled.csv", [], "y", list(range(0, 80, 10)), None),
        ("steps_gap.csv", [], "y", [n if n < 6 or n >= 50 else None for n in range(56)], None),
        ("uptime.csv", ["--freq", "20Hz"], "x", [0, 0.1, 0.2, 0.3, 0.4, 0.5], None),
        ("month_dot_year.csv", ["--date-format", "%m.%Y"], "Sales", list(range(100, 110)), "2011-07-01"),
        ("odd_first_row.csv", ["--skip-bad-rows"], "close", [250.5 + n for n in range(10)], "2018-10-06"),
        ("legend.csv", [], "G", [0, 1, 2, 3, 4, 5], "2016-01-01 00:10"),
        ("quoted_counts.json", [], "value", [0, 7, 14, 21, 28, 35], "2024-01-13 08:00"),
    ],
)
def test_files_that_other_tools_misread(load, name, flags, channel, values, start):
    found = load(FAULTS / name, *flags)[0][1][channel]
    assert found.values == values
    assert start is None or found.times[:1] == micros([start])


@pytest.mark.parametrize(
    ("name", "window", "count"),
    [("daily_offsets.csv", 7, 2), ("trading_days.csv", {"size": 10, "horizon": 2, "stride": 1}, 37)],
)
def test_local_and_trading_days_have_no_gaps(tmp_path, name, window, count):
    dataset = timeloom.import_files(FAULTS / name, tmp_path / "out", quiet=True)
    assert len(dataset.examples({"window": window})) == count


def test_a_day_of_23_hours_is_one_day(tmp_path):
    dataset = timeloom.import_files(FAULTS / "spring_hours.csv", tmp_path / "out", quiet=True, timezone="Europe/Berlin")
    [days] = dataset.examples(resample={"freq": "1d", "method": "mean"})
    hours = pd.read_csv(FAULTS / "spring_hours.csv", index_col=0, parse_dates=True).iloc[:, 0]
    assert days["values"][0] == pytest.approx(hours.groupby(hours.index.date).mean().to_numpy())
    assert days["values"][0][1] == pytest.approx(11.913, abs=1e-3)


def test_no_window_spans_a_gap_in_step_numbers(tmp_path):
    dataset = timeloom.import_files(FAULTS / "steps_gap.csv", tmp_path / "out", quiet=True)
    windows = [example["values"][0][example["mask"][0]] for example in dataset.examples({"window": 4})]
    assert windows and all((np.diff(values) == 1).all() for values in windows)


def test_shift_jis_is_refused_until_it_is_named(load, cli):
    assert "--encoding" in cli("import", FAULTS / "shift_jis.csv", "--dry-run", status=1).stderr
    [(_, channels)] = load(FAULTS / "shift_jis.csv", "--encoding", "shift_jis")
    frame = pd.read_csv(FAULTS / "shift_jis.csv", encoding="shift_jis")
    assert_table(channels, frame, frame.columns[0])


def test_a_record_keeps_its_zone(tmp_path):
    times = pd.date_range("2024-03-09", periods=72, freq="h", tz="America/New_York")
    frame = pd.DataFrame({"time": times, "v": np.arange(72.0)})
    frame.to_parquet(tmp_path / "declared.parquet")
    frame.to_csv(tmp_path / "offsets.csv", index=False)
    frame[:5].to_csv(tmp_path / "one_offset.csv", index=False)
    for name, zone in [("declared.parquet", times.tz), ("offsets.csv", times.tz), ("one_offset.csv", "-05:00")]:
        dataset = timeloom.import_files(tmp_path / name, tmp_path / "out", quiet=True, force=True)
        assert next(iter(dataset)).clock.zone == str(zone)


def test_codes_in_a_workbook_stay_apart(load, tmp_path):
    codes = {"icd": ["250.0", "250.00", "401.9"], "padded": ["038.9", "1.5", "2"], "dose": ["1.5", "2", "3"]}
    pd.DataFrame(codes).to_excel(tmp_path / "book.xlsx", index=False)
    [(_, channels)] = load(tmp_path / "book.xlsx")
    assert {name: found.values for name, found in channels.items()} == codes | {"dose": [1.5, 2, 3]}
    pd.DataFrame(codes).melt().to_excel(tmp_path / "tags.xlsx", index=False)
    [(_, channels)] = load(tmp_path / "tags.xlsx", "--pivot", "variable=value")
    assert {name: found.values for name, found in channels.items()} == codes | {"dose": [1.5, 2, 3]}


@pytest.mark.parametrize(
    ("head", "first", "second", "flags"),
    [
        ("t\tv", "2024-01-01\t1.500,5 2024-01-02\t950,5", "2024-01-03\t1.500 2024-01-04\t980", "--decimal ,"),
        ("t;v;w", "2024-01-01;0,95;1 2024-01-02;9,25;1", "2024-01-03;1,125;1.5 2024-01-04;2,375;2.5", "--decimal ,"),
        ("t,NO", "2024-01-01,7 2024-01-02,2 2024-01-03,9", "2024-01-04,4 2024-01-05,5 2024-01-06,6", ""),
        ("date,time,v", "2024-01-01,2340,1 2024-01-01,2350,2", "2024-01-02,0,3 2024-01-02,10,4", "--time date,time"),
    ],
    ids=["thousands", "decimals", "no counter", "minutes"],
)
def test_joined_files_read_as_one_file_does(load, cli, tmp_path, head, first, second, flags):
    a, b, whole = (tmp_path / f"{name}.csv" for name in ("a", "b", "whole"))
    for path, rows in [(a, first), (b, second), (whole, f"{first} {second}")]:
        path.write_text("\n".join([head, *rows.split(" "), ""]))
    [(_, joined)], [(_, single)] = load(a, b, "--concat", *flags.split()), load(whole, *flags.split())
    assert joined == single and set(single) >= {re.split("[\t;,]", head)[-1]}
    assert not flags or flags in cli("import", a, b, "--concat", "--dry-run", status=1).stderr


def test_files_that_write_their_times_differently(load, tmp_path):
    texts = ["date,v\n2024-01-01 08:00,1\n", "date,time,v\n2024-01-01,0900,2\n", "date,time,v\n2024-01-01,100000,3\n"]
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.csv").write_text(text)
    [(_, channels)] = load(*sorted(tmp_path.glob("*.csv")), "--concat")
    assert channels["v"].times == micros(pd.date_range("2024-01-01 08:00", periods=3, freq="h"))


def test_json_follows_the_decimal_flag(load, tmp_path):
    (tmp_path / "a.json").write_text('[{"v": "1,5"}, {"v": "1.002,25"}]')
    [(_, channels)] = load(tmp_path / "a.json", "--decimal", ",")
    assert channels["v"].values == [1.5, 1002.25]


def test_a_duration_beside_the_time_is_a_channel_of_seconds(load, tmp_path):
    frame = pd.DataFrame({"date": pd.date_range("2024", periods=3), "busy": pd.to_timedelta([1.5, None, 90_000], "s")})
    frame.to_parquet(tmp_path / "a.parquet")
    [(_, channels)] = load(tmp_path / "a.parquet")
    assert channels["busy"].values == [1.5, None, 90_000]


@pytest.mark.parametrize(
    "names", [["001", "002"], ["NA", "EU"], ["1.1", "1.10"], ["1", "1.0"], ["true", "TRUE"], ["LAB\\alice", "LAB\\bob"]]
)
def test_keys_stay_as_written_and_match_themselves(load, tmp_path, names):
    pd.DataFrame({"id": names, "v": [1, 2]}).to_csv(tmp_path / "long.csv", index=False)
    pd.DataFrame({"id": names, "size": [5, 6]}).to_csv(tmp_path / "sizes.csv", index=False)
    records = load(tmp_path / "long.csv", "--series", "id", "--join", tmp_path / "sizes.csv", "--on", "id")
    assert [(fields["id"], fields["size"]) for fields, _ in records] == list(zip(names, [5, 6], strict=True))


def sales(days=20):
    index = pd.MultiIndex.from_product(
        [pd.date_range("2024-01-01", periods=days), [1, 2], ["tea", "rye"]], names=["date", "store", "item"]
    )
    return pd.DataFrame({"sold": np.random.default_rng(0).integers(0, 50, len(index))}, index).reset_index()


def assert_series(records, frame, keys, time="date"):
    groups = frame.groupby(keys)
    assert len(records) == len(groups)
    for fields, channels in records:
        assert_table(channels, groups.get_group(tuple(fields[key] for key in keys)).drop(columns=keys), time)


def test_daily_files_continue_their_series(load, tmp_path):
    """The names are not in order of time, early dates fit either order, and the files differ in types and columns."""
    (tmp_path / "days").mkdir()
    days = []
    for number, (date, day) in enumerate(sales().groupby("date")):
        day = day.assign(sold=day.sold + 0.5 if number == 7 else day.sold, sky="rain" if number > 3 else None)
        days.append(day.assign(price=2.5) if number > 10 else day.iloc[1:, ::-1])
        if number == 15:
            days[-1].to_parquet(tmp_path / "days" / f"{date.day}.parquet", index=False)
        else:
            days[-1].to_csv(tmp_path / "days" / f"{date.day}.csv", index=False, date_format="%d/%m/%Y")
    (tmp_path / "days/empty.csv").write_text("date,store,item,sold\n")
    for flags in ([], ["--freq", "1d"]):
        assert_series(load(tmp_path / "days", "--series", "store,item", *flags), pd.concat(days), ["store", "item"])


@pytest.mark.parametrize("seed", range(4))
def test_any_cut_into_files_gives_the_table_again(load, tmp_path, seed):
    random = np.random.default_rng(seed)
    frame = sales().sample(frac=0.7, random_state=seed)
    # Each tag of each store is cut at days of its own, or all at the same.
    shifts = frame.groupby(["store", "item"]).ngroup() * (seed % 2)
    (tmp_path / "parts").mkdir()
    names = random.permutation(10)
    for part, rows in frame.groupby((frame.date.dt.day + shifts) // 5):
        rows = rows.sort_values("date", ascending=seed < 2)
        rows.to_csv(tmp_path / f"parts/{names[part]}.csv", index=False)
    assert_series(load(tmp_path / "parts", "--series", "store,item"), frame, ["store", "item"])
    records = load(tmp_path / "parts", "--series", "store", "--pivot", "item=sold")
    tags = [
        (fields | {"item": tag}, {"sold": found}) for fields, channels in records for tag, found in channels.items()
    ]
    assert_series(tags, frame, ["store", "item"])


def test_a_well_known_key_continues_too(load, tmp_path):
    frame = sales().query("store == 1").drop(columns="store").rename(columns={"item": "unique_id"})
    frame[:10].to_csv(tmp_path / "a.csv", index=False)
    frame[10:].to_csv(tmp_path / "b.csv", index=False)
    assert_series(load(tmp_path / "b.csv", tmp_path / "a.csv"), frame, ["unique_id"])


def test_files_that_overlap_or_differ_in_split_stay_apart(load, cli, tmp_path):
    frame = sales().query("item == 'tea'").drop(columns="item")
    for name, rows in {
        "a": frame[:10],
        "b": frame[10:20],
        "c": frame[20:30],
        "d": frame[28:],
        "train": frame[:30],
        "test": frame[30:],
    }.items():
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    files = [tmp_path / f"{name}.csv" for name in "abcd"]
    assert [len(channels["sold"].values) for _, channels in load(*files, "--series", "store")] == [10, 5, 6] * 2
    assert "overlap" in cli("import", *files, "--series", "store", "--dry-run").stderr
    records = load(tmp_path / "train.csv", tmp_path / "test.csv", "--series", "store")
    assert [(fields["split"], len(channels["sold"].values)) for fields, channels in records] == [
        ("train", 15),
        ("test", 5),
    ] * 2


def test_concat_and_concat_by(load, cli, tmp_path):
    frame = sales().query("item == 'tea'").drop(columns="item")
    for store, rows in frame.groupby("store"):
        for part in (0, 1):
            rows[10 * part :][:10].drop(columns="store").to_csv(tmp_path / f"s{store}_{part}.csv", index=False)
    assert len(load(tmp_path / "s1_*.csv")) == 2
    [(_, channels)] = load(tmp_path / "s1_*.csv", "--concat")
    assert_table(channels, frame.query("store == 1").drop(columns="store"), "date")
    flags = [tmp_path / "s*.csv", "--fields", r"s(?P<store>\d)_(?P<part>\d)", "--concat-by", "store"]
    records = load(*flags)
    assert_series(records, frame, ["store"])
    assert all("part" not in fields for fields, _ in records)

    (tmp_path / "s1_2.csv").write_text("2024-02-01,1\n2024-02-02,2\n")
    assert "s1_2.csv: some of the files have a header" in cli("import", *flags, "--dry-run", status=1).stderr
    (tmp_path / "s1_2.csv").write_text("date,sold\n2024-02-01,1\n2024-02-02,shut\n2024-02-03,2\n")
    assert "s1_2.csv: line 3, column 2" in cli("import", *flags, "--dry-run", status=1).stderr
    assert_series(load(*flags, "--skip-bad"), frame, ["store"])


def test_files_without_dates_continue_only_where_that_is_certain(load, cli, tmp_path):
    for number in (1, 2, 10):
        (tmp_path / f"part{number}.csv").write_text(f"v\n{number}\n")
        (tmp_path / f"2024-01-{number:02}.csv").write_text(f"time,v\n{20 - number}:00:00,{number}\n")
    [(_, channels)] = load(tmp_path / "part*.csv", "--concat")
    assert channels["v"].values == [1, 2, 10]
    days = [tmp_path / "2024-*.csv", "--concat"]
    assert len(load(*days)) == 3
    assert "--time day," in cli("import", *days, "--dry-run").stderr
    [(_, channels)] = load(*days, "--fields", r"(?P<day>[\d-]+)", "--time", "day,time")
    assert channels["v"][:2] == ([1, 2, 10], micros(["2024-01-01 19:00", "2024-01-02 18:00", "2024-01-10 10:00"]))


def test_a_record_never_takes_the_facts_of_just_one_of_its_files(load, tmp_path):
    for day in (1, 2, 3):
        (tmp_path / f"day{day}.csv").write_text(f"id,date,v\na,2024-01-0{day},{day}\n")
    facts = {"file": ["day1.csv", "day2.csv", "day3.csv"], "day": [1, 2, 3], "id": "a", "state": ["ok", "ok", "worn"]}

    def found(columns, *flags, **more):
        pd.DataFrame(facts | more)[columns].to_csv(tmp_path / "facts.csv", index=False)
        records = load(tmp_path / "day*.csv", "--series", "id", "--join", tmp_path / "facts.csv", *flags)
        return [(fields.get("state"), channels["v"].values) for fields, channels in records]

    by_day, by_state = [("ok", [1]), ("ok", [2]), ("worn", [3])], [("ok", [1, 2]), ("worn", [3])]
    assert found(["file", "state"], "--on", "file") == by_day
    assert found(["day", "id", "state"], "--on", "day,id", "--fields", r"(?P<day>\d)") == by_day
    assert found(["file", "state"], "--on", "file", "--concat-by", "state") == by_state
    flags = ["--on", "file", "--concat-by", "plant"]
    assert found(["file", "state", "plant"], *flags, plant="x") == [(None, [1, 2, 3])]
    assert found(["file", "state", "plant"], *flags, "--label", "state", plant="x") == by_state
    assert found(["file", "state", "plant", "split"], *flags, plant="x", split=["train", "train", "test"]) == by_state


def test_a_historian_s_days(tmp_path, load):
    random = np.random.default_rng(0)
    times = pd.Timestamp("2024-05-01") + pd.to_timedelta(np.sort(random.choice(4 * 86400, 800, replace=False)), "s")
    frame = pd.DataFrame(
        {"time": times, "site": random.choice(["x", "y"], 800), "tag": random.choice(["FT1", "PT2", "TT3"], 800)}
    )
    frame = frame.assign(
        value=random.normal(size=800).round(3), quality=random.choice(["Good", "Bad"], 800, p=[0.9, 0.1])
    )
    (tmp_path / "days").mkdir()
    for date, day in frame.groupby(frame.time.dt.date):
        day = day.assign(value=day.value.astype(object).where(day.quality == "Good", "I/O Timeout")).sort_values(
            ["site", "tag"], kind="stable"
        )
        day.to_csv(tmp_path / f"days/{date}.csv", index=False)
    records = load(tmp_path / "days", "--pivot", "tag=value", "--series", "site", "--where", "quality = 'Good'")
    assert [(fields["site"], list(channels)) for fields, channels in records] == [
        (site, ["FT1", "PT2", "TT3"]) for site in "xy"
    ]
    for (site, tag), rows in frame.query("quality == 'Good'").groupby(["site", "tag"]):
        found = records["xy".index(site)][1][tag]
        assert (found.values, found.times) == (rows.value.tolist(), micros(rows.time))
    options = {"pivot": "tag=value", "where": "quality = 'Good' AND site = 'x'", "concat": True}
    plant = timeloom.import_files(tmp_path / "days", tmp_path / "python", quiet=True, **options)
    [aligned] = plant.examples(
        channels=["FT1", "PT2", "TT3"], resample={"freq": "1h", "method": "hold", "align": "clock"}
    )
    wide = frame.query("quality == 'Good' and site == 'x'").pivot(index="time", columns="tag", values="value")
    held = wide.ffill().resample("1h").ffill().to_numpy("float32").T
    np.testing.assert_array_equal(np.where(aligned["mask"], aligned["values"], np.nan), held)


@pytest.mark.parametrize("name", WRITERS)
def test_where_on_typed_columns(load, tmp_path, name):
    frame = sales()
    WRITERS[name](pa.Table.from_pandas(frame), tmp_path / name)
    records = load(
        tmp_path / name, "--series", "store,item", "--where", "sold > 9 AND date >= '2024-01-05' AND item <> 'rye'"
    )
    assert_series(records, frame.query("sold > 9 and date >= '2024-01-05' and item != 'rye'"), ["store", "item"])


def test_each_join_has_its_own_on(load, tmp_path):
    sales().to_csv(tmp_path / "sales.csv", index=False)
    stores, items = (
        pd.DataFrame({"store": [2, 1], "area": [20, 10]}),
        pd.DataFrame({"name": ["tea", "rye"], "dry": [True, False]}),
    )
    stores.to_csv(tmp_path / "stores.csv", index=False)
    items.to_csv(tmp_path / "items.csv", index=False)
    joins = ["--join", tmp_path / "stores.csv", "--on", "store", "--join", tmp_path / "items.csv", "--on", "item=name"]
    wanted = [(10, True), (10, False), (20, True), (20, False)]
    assert [
        (fields["area"], fields["dry"]) for fields, _ in load(tmp_path / "sales.csv", "--series", "store,item", *joins)
    ] == wanted
    options = {"series": ["store", "item"], "join": [stores, items], "on": ["store", "item=name"]}
    dataset = timeloom.import_files(tmp_path / "sales.csv", tmp_path / "python", quiet=True, **options)
    assert [(record.fields["area"], record.fields["dry"]) for record in dataset] == wanted


def test_folders_give_fields_that_flags_can_name(load, tmp_path):
    frame = sales(4).assign(
        item=lambda rows: rows["item"] + " a/b", date=lambda rows: rows.date.dt.strftime("%Y-%m-%d")
    )
    frame.to_parquet(tmp_path / "hive", partition_cols=["item", "date"])
    assert {fields["item"] for fields, _ in load(tmp_path / "hive")} == {"tea a/b", "rye a/b"}
    assert_series(load(tmp_path / "hive", "--series", "store,item", "--time", "date"), frame, ["store", "item"])


def test_a_key_in_a_folder_s_name_stays_as_written(load, tmp_path):
    pd.DataFrame({"store": ["001", "010"], "v": [1, 2]}).to_parquet(tmp_path / "hive", partition_cols=["store"])
    assert [fields["store"] for fields, _ in load(tmp_path / "hive", "--series", "store")] == ["001", "010"]


def test_a_folder_of_save_to_disk(load, tmp_path):
    datasets = pytest.importorskip("datasets")
    series = datasets.Dataset.from_dict({"item_id": ["a", "b"], "target": [[1.0, 2.0], [3.0]]})
    datasets.DatasetDict(train=series, test=series).save_to_disk(tmp_path / "lists")
    datasets.load_from_disk(tmp_path / "lists")["train"].map(lambda row: row)  # which leaves a cache in the folder
    found = [
        (fields["split"], fields["item_id"], channels["target"].values) for fields, channels in load(tmp_path / "lists")
    ]
    assert found == [(split, *row) for split in ("test", "train") for row in (("a", [1, 2]), ("b", [3]))]

    frame = sales().query("item == 'tea' and store == 1")[["date", "sold"]]
    datasets.Dataset.from_pandas(frame, preserve_index=False).save_to_disk(tmp_path / "shards", num_shards=3)
    [(_, channels)] = load(tmp_path / "shards")
    assert_table(channels, frame, "date")


@pytest.mark.parametrize("orient", ["values", "split", "index", "columns"])
def test_json_as_pandas_writes_it(load, tmp_path, orient):
    frame = pd.DataFrame({"a": [1.5, None, 3], "b": [4, 6, 5]}, pd.date_range("2024-01-01", periods=3))
    (frame.reset_index() if orient == "values" else frame).to_json(
        tmp_path / "frame.json", orient=orient, date_format="iso"
    )
    [(_, channels)] = load(tmp_path / "frame.json")
    assert_frame(dict(zip("ab", channels.values(), strict=True)), frame, frame.index)
