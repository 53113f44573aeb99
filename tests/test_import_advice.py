"""Each flag that an error advises gives the right result."""

import shlex

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from timenet.reader import TimeFReader
from timenet.registry import DatasetVersion

DAY = "2024-01-13T"
BIG = 2**53 + 1
TS = "@equalLength true\n@classLabel false\n@data\n1,2,3\n4,5"
TSF = "@attribute start_timestamp date\n@frequency {}\n@equallength true\n@data\n{}"
HEADER = "a 1 2 4\na.dat 80 1 8 0 0 0 0 v\n"


def rows(text):
    return text.replace(" ", "\n").replace("~", " ") + "\n"


def clock(*times, day=DAY):
    return rows("t,v " + " ".join(f"{day}{time},{i + 1}" for i, time in enumerate(times)))


# The files, of which the first, or a pattern, is imported; the flags; and for each piece of advice the values of
# the first channel. Advice is quoted from the message. What follows a bar is the part that only the user knows.
CASES = {
    "not UTF-8": (
        {"a.csv": "v,é\n1,2\n3,4\n".encode("cp1252")},
        "",
        {"--encoding windows-1252": [1, 3]},
    ),
    "UTF-16": ({"a.csv": "v\n1\n3\n".encode("utf-16-le")}, "", {"--encoding utf-16-le": [1, 3]}),
    "a surplus cell": (rows("v,w 1,1 2,2,2 3,3 4,4"), "", {"--skip-bad-rows": [1, 3, 4]}),
    "another separator": (
        rows("v|w,x 1|1,5 2|2 3|3,5,6"),
        "--separator , --header 1",
        {"--separator| '|' --text 2": [1, 2, 3]},
    ),
    "text among numbers": (
        rows("v,w 1.5,1 x,2 3,3 4,4"),
        "",
        {"--missing| x": [1.5, None, 3, 4], "--text| v": ["1.5", "x", "3", "4"], "--drop| v": [1, 2, 3, 4]},
    ),
    "text in a row": (rows("id,v1,v2,v3 a,1,x,3 b,1,2,3 c,1,2,3"), "", {"--missing| x": [1, None, 3]}),
    "only text": (rows("v a b"), "", {"--text| 1 --header 1": ["a", "b"]}),
    "a decimal mark": (rows('v "1,234" "2,345"'), "", {"--decimal .": [1234, 2345], "--decimal ,": [1.234, 2.345]}),
    "a wide integer": (rows(f"v 1 {BIG}"), "", {"--round-integers": [1, 2**53], "--text| v": ["1", str(BIG)]}),
    "one in a row": (rows(f"id,v1,v2,v3 a,1,2,{BIG}"), "", {"--round-integers": [1, 2, 2**53]}),
    "nines": (
        rows("v 1 999 999 2"),
        "",
        {"--missing v=999": [1, None, None, 2], "--not-missing v=999": [1, 999, 999, 2]},
    ),
    "nines of a tag": (
        rows("k,x v,1 v,999 v,999 v,2"),
        "--pivot k=x",
        {"--missing v=999": [1, None, None, 2], "--not-missing v=999": [1, 999, 999, 2]},
    ),
    "nines in rows": (rows("id,v1,v2,v3,v4 a,1,99,99,2"), "", {"--not-missing value=99": [1, 99, 99, 2]}),
    "text of a tag": (
        rows("k,x v,1.5 v,Bad v,2 w,7"),
        "--pivot k=x",
        {"--where| \"x <> 'Bad'\"": [1.5, 2], "--drop| v": [7]},
    ),
    "two units": (
        rows("k,x,unit v,1,bar v,2,Bar"),
        "--pivot k=x",
        {"--drop unit": [1, 2], "--where| \"unit = 'bar'\"": [1]},
    ),
    "a label's position": (rows("v,kind 1,a 2,a"), "--label 2", {'--label "kind"': [1, 2]}),
    "no time": (rows(f"t,v {DAY}01:00,1 ,2 {DAY}03:00,3"), "", {"--skip-bad-rows": [1, 3]}),
    "no key": (rows("k,v a,1 ,2 a,3"), "--series k", {"--skip-bad-rows": [1, 3]}),
    "day or month": (
        rows("t,v 02/01/2024,1 01/02/2024,2"),
        "",
        {"--date-format dmy": [1, 2], "--date-format mdy": [2, 1]},
    ),
    "a century": (rows("t,v 13/01/68,1 13/01/69,2"), "", {"--first-year 1969": [2, 1], "--first-year| 1950": [1, 2]}),
    "one in a .tsf": (
        {"a.tsf": TSF.format("daily", "68-01-13:1,2\n")},
        "--date-format %y-%m-%d",
        {"--first-year 1969": [1, 2]},
    ),
    "an unclear zone": (clock("02:00~CST", "01:00~CST"), "", {"--timezone| America/Chicago": [2, 1]}),
    "a column of them": (
        rows(f"t,v,tz {DAY}02:00,1,CST {DAY}01:00,2,CST"),
        "",
        {"--timezone| America/Chicago": [2, 1], "--drop| tz": [2, 1]},
    ),
    "a zone against the flag": (rows(f"t,v,tz {DAY}02:00,1,EST"), "--timezone Asia/Tokyo", {"--drop| tz": [1]}),
    "a name that stands for local time": (
        rows("t_CET,v 2024-10-27T02:00,1 2024-10-27T02:30,2 2024-10-27T02:00,3 2024-10-27T02:30,4"),
        "",
        {"--timezone Europe/Berlin": [1, 2, 3, 4], "--timezone=+01:00": [1, 3, 2, 4]},
    ),
    "one stamp with a zone": (clock("01:00", "02:00", "01:30Z"), "", {"--timezone| Europe/Berlin": [1, 2, 3]}),
    "a condition with a zone": (
        clock("01:00", "02:00"),
        f"--where \"t > '{DAY}00:30:00Z'\"",
        {"--timezone| Europe/Berlin": [2]},
    ),
    "a repeated hour on a grid": (
        clock("01:00", "02:00", "02:00", "03:00", day="2024-10-27T"),
        "--freq 1h",
        {"--timezone| Europe/Berlin": [1, 2, 3, 4]},
    ),
    "one step twice": (rows("v,time_idx 1,0 2,0 3,1 4,5"), "", {"--time none": [1, 2, 3, 4]}),
    "a clock without a date": (
        clock("10:00:00", "11:00:00", "09:00:00", "12:00:00", day=""),
        "--time t",
        {"--time none| --drop t": [1, 2, 3, 4]},
    ),
    "no AM and PM": (
        clock("10:00", "11:00", "12:00", "01:00", "02:00"),
        "",
        {"--time none| --drop t": [1, 2, 3, 4, 5]},
    ),
    "a restart": (rows("time_s,v 650,1 652,2 654,3 1,4 3,5 5,6"), "", {"--sort": [4, 5, 6, 1, 2, 3]}),
    "another unit": (rows("time_s,v 7,1 8,2 9,3 10,4 11000,5 12000,6"), "", {"--sort": [1, 2, 3, 4, 5, 6]}),
    "the same times again": (
        rows("time_s,v 0,1 10,2 20,3 1,4 11,5 21,6"),
        "",
        {"--sort": [1, 4, 2, 5, 3, 6], "--time none| --drop time_s": [1, 2, 3, 4, 5, 6]},
    ),
    "several series": (
        rows("time_s,v,k 0,1,a 2,2,a 4,3,a 1,4,b 3,5,b 5,6,b"),
        "",
        {'--pivot "k=v"': [1, 2, 3], "--sort": [1, 4, 2, 5, 3, 6]},
    ),
    "within a series": (rows("time_s,v,id,k 0,1,x,a 0,2,x,b 1,3,x,a 1,4,x,b"), "--series id", {"--sort": [1, 2, 3, 4]}),
    "two columns of times": (
        rows("v,a,b 1,2024-01-13,2024-01-16 2,2024-01-14,2024-01-15"),
        "",
        {"--time| b": [2, 1], "--time none": [1, 2]},
    ),
    "serial dates or not": (
        rows("v,date 1,45293 2,45292"),
        "",
        {"--date-format seconds": [2, 1], "--time none": [1, 2]},
    ),
    "Unix times after all": (rows("v,timestamp 1,323456020 2,323456000"), "", {"--date-format unix": [2, 1]}),
    "hours that count on": (
        rows("time,v 23:10,1 47:37,2"),
        "",
        {"--date-format %H:%M": [1, 2], "--date-format %M:%S": [1, 2]},
    ),
    "a start without a step": (
        rows('start,target 2024-01-13,"[1,2]"'),
        "",
        {"--freq| 1h": [1, 2], "--time none": [1, 2]},
    ),
    "pairs in a cell": (
        rows('id,v a,"[[1700000000,5],[1700000060,6],[1700000120,7]]"'),
        "",
        {"--time none": [1700000000, 5]},
    ),
    "an unknown frequency": ({"a.tsf": TSF.format("often", "2024-01-13 00-00-00:1,2\n")}, "", {"--freq| 1h": [1, 2]}),
    "a short .tsf": ({"a.tsf": TSF.format("daily", "2024-01-13:1,2\n2024-01-13:3")}, "", {"--keep-partial": [1, 2]}),
    "a short .ts": ({"a.ts": TS}, "", {"--keep-partial": [1, 2, 3]}),
    "a short recording": ({"a.hea": HEADER, "a.dat": b"\x81\x82"}, "", {"--keep-partial": [1, 2]}),
    "events without times": (
        {"a.csv": rows("v 1 2"), "e.csv": rows("onset 0")},
        "--events e=e.csv",
        {"--freq| 1s": [1, 2]},
    ),
    "triggers without times": (rows("v,code 1,0 2,5"), "--triggers code", {"--freq| 1s": [1, 2]}),
    "events with a zone": (
        {"a.csv": clock("01:00"), "e.csv": rows(f"start {DAY}01:00Z")},
        "--events e=e.csv",
        {"--timezone| UTC": [1]},
    ),
    "stages": ({"a.csv": clock("01:00", "01:01"), "e.txt": rows("W N1")}, "--events e=e.txt", {"--epoch 30s": [1, 2]}),
    "whose events": (
        {"a.csv": rows("k,time_s,v a,0,1 b,0,2"), "e.csv": rows("k,onset a,0")},
        "--series k --events e=e.csv",
        {"--on| k": [1]},
    ),
    "a field from the name": (
        {"a7.csv": rows("v 1 2"), "j.csv": rows("id,y 7,1")},
        "--join j.csv --on id",
        {r"--fields| '(?P<id>\d+)'": [1, 2]},
    ),
    "a series without a row": (
        {"a.csv": rows("k,v a,1 b,2"), "j.csv": rows("k,y b,1")},
        "--series k --join j.csv --on k",
        {"--where| \"k <> 'a'\"": [2]},
    ),
    "a file without a row": (
        {"*.txt": None, "a.txt": rows("v 1"), "b.txt": rows("v 2"), "j.csv": rows("file,y b,1")},
        "--join j.csv --on file",
        {"--skip-bad": [2]},
    ),
    "a code in a joined table": (
        {"a.csv": rows("k,v a,1"), "j.csv": rows("k,y a,1 b,999 c,999")},
        "--series k --join j.csv --on k",
        {"--missing y=999": [1], "--not-missing y=999": [1]},
    ),
    "a year of two digits": (
        rows("t,v 02/01/24,1 01/02/24,2"),
        "",
        {"--date-format dmy": [1, 2], "--date-format ymd": [2, 1]},
    ),
    "a wide integer in an array": (
        {"a.npy": lambda path: np.save(path, [1, BIG])},
        "",
        {"--round-integers": [1, 2**53]},
    ),
    "a tensor of three axes": (
        {
            "a.parquet": lambda path: pyarrow.parquet.write_table(
                pa.table({"v": [1], "x": pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((1, 2, 2, 2)))}), path
            )
        },
        "",
        {"--drop x": [1]},
    ),
}


def write(path, content):
    if callable(content):
        content(path)
    elif content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)


@pytest.mark.parametrize("name", CASES)
def test_advice_works(cli, tmp_path, name):
    files, flags, advice = CASES[name]
    files = {"a.csv": files} if isinstance(files, str) else files
    for file, content in files.items():
        write(tmp_path / file, content)
    command = ["import", next(iter(files)), *shlex.split(flags)]
    message = cli(*command, "--dry-run", status=1, cwd=tmp_path).stderr
    for i, (given, values) in enumerate(advice.items()):
        quoted, _, rest = given.partition("|")
        assert quoted in message
        cli(*command, *shlex.split(quoted + rest), "-o", f"out{i}", cwd=tmp_path)
        with TimeFReader(DatasetVersion.open_local(tmp_path / f"out{i}")) as reader:
            assert reader.read().records[0].sources[0].signals[0].to_arrow().to_pylist() == values, given
