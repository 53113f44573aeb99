"""The operations, alone and in a loader."""

import collections
import dataclasses
import itertools
import json

import numpy as np
import pytest
import timeloom as tl

FUNCTIONS = {
    "add1": lambda n: n + 1,
    "square": lambda n: n * n,
    "odd": lambda n: n % 2,
    "pair": lambda index, record: [index, record],
    "items": iter,
    "windows2": lambda items: map(list, itertools.pairwise(items)),
    "list": list,
    "first": lambda rows: rows[:1],
    "running_sum": lambda rows: list(itertools.accumulate(rows)),
    "offsets": lambda rows: {"d": [row - rows[0] for row in rows]},
    "join": " ".join,
}


def plain(value):
    if isinstance(value, np.ndarray):
        return {"dtype": value.dtype.name, "shape": list(value.shape), "data": value.ravel().tolist()}
    if isinstance(value, dict):
        return {key: plain(member) for key, member in value.items()}
    return [plain(member) for member in value] if isinstance(value, list | tuple) else value


def recorded_operation(op, **arguments):
    for name in {"function", "collate_fn", "format_fn"} & arguments.keys():
        arguments[name] = FUNCTIONS[arguments[name]]
    if op == "Compose":
        return tl.Compose(*map(FUNCTIONS.get, arguments["functions"]))
    if op == "MapFields":
        return tl.MapFields({key: FUNCTIONS[name] for key, name in arguments["functions"].items()})
    return getattr(tl, op)(**arguments)


def test_results_recorded_from_taktiny(shared):
    def as_array(value):
        return np.array(value["data"], value["dtype"]).reshape(value["shape"]) if "dtype" in value else value

    cases = json.loads((shared / "data/transforms/cases.json").read_text(), object_hook=as_array)
    cases = [case for case in cases if not case["name"].startswith("seeded-")]
    assert len(cases) == 32
    for case in cases:
        operations = [recorded_operation(**operation) for operation in case["operations"]]
        loader = tl.DataLoader(case["input"], operations, **case.get("loader", {}))
        if "error" in case:
            with pytest.raises({"ValueError": ValueError, "KeyError": KeyError}[case["error"]]):
                list(loader)
        else:
            assert plain(list(loader)) == plain(case["output"]), case["name"]


def test_operations_work_alone():
    shared_value = [1]
    assert tl.Compose(lambda x: x - 2, tl.Map(lambda x: x * x), tl.Compose())(5) == 9
    assert list(tl.MapFields({"c": lambda c: c + 273})({"id": "a", "c": 20}).items()) == [("id", "a"), ("c", 293)]
    assert tl.IndexMap(lambda i, r: (i, r)).map_with_index(3, "a") == (3, "a")
    assert tl.Filter(lambda n: n % 2)(3) is True
    assert list(tl.Batch(2, collate_fn=list)(range(5))) == [[0, 1], [2, 3], [4]]
    assert list(tl.BatchMap(FUNCTIONS["offsets"], 2, drop_remainder=True)([4, 5, 6])) == [{"d": 0}, {"d": 1}]
    assert next(tl.Pack(3, "x")(itertools.repeat({"x": [1, 2]})))["x"].tolist() == [1, 2, 1]
    assert tl.FlatMap(range, 3).flat_map(2) == (0, 1)
    assert (
        tl.RandomMap(lambda r, rng: r + rng.random())(1, np.random.default_rng(0))
        == 1 + np.random.default_rng(0).random()
    )
    rendered = tl.ApplyTemplate({"{k}": ("{v.real:07.2f}", 7)})({"v": 3.14159, "s": shared_value})
    assert rendered["template"] == {"{k}": ("0003.14", 7)}
    assert rendered["s"] is shared_value


def test_pack_alone_takes_only_the_records_that_it_needs():
    counter = itertools.count()
    pack = tl.Pack(4, ["y", "x"], position_key="p", segment_key="s", spread="label")
    records = ({"x": [n] * 3, "y": np.ones((3, 2), "f2"), "label": n, "other": object()} for n in counter)
    first = next(pack.pack(records))
    assert next(counter) == 2
    assert list(first) == ["y", "x", "label", "p", "s"]
    assert [first[key].tolist() for key in ("x", "label", "p", "s")] == [[0, 0, 0, 1]] * 2 + [
        [0, 1, 2, 0],
        [1, 1, 1, 2],
    ]
    assert (first["y"].dtype, first["y"].shape) == (np.float16, (4, 2))
    assert list(pack.pack([])) == []


def test_pack_keeps_the_dtypes_of_times_and_text():
    record = {"t": np.array(["2020-01-02"], "M8[D]"), "w": np.array(["é"]), "x": np.array([1], ">i2")}
    (pack,) = tl.Pack(2, ["t", "w", "x"], padding_values={"w": "-", "x": np.float32(-1.9)}).pack([record])
    assert [pack[key].astype(str).tolist() for key in "twx"] == [["2020-01-02", "1970-01-01"], ["é", "-"], ["1", "-1"]]
    with pytest.raises(ValueError, match="dtype"):
        list(tl.Pack(2, "x").pack([{"x": np.ones(1, "f2")}, {"x": np.ones(1, "f4")}]))
    with pytest.raises(ValueError, match="NaN"):
        list(tl.Pack(2, "x", padding_values={"x": np.nan}).pack([{"x": [1]}]))


@pytest.mark.parametrize(
    ("kind", "makers"),
    [
        (
            TypeError,
            [
                lambda: tl.Map(1),
                lambda: tl.MapFields([abs]),
                lambda: tl.Compose(tl.Filter(bool)),
                lambda: tl.Compose(tl.RandomMap(max)),
                lambda: tl.Batch(2, drop_remainder=1),
                lambda: tl.ApplyTemplate("", return_key=""),
                lambda: tl.Pack(4, []),
                lambda: tl.Pack(4, ["x", 1]),
                lambda: tl.Pack(4, "x", axis=True),
                lambda: tl.Pack(4, "x", padding_values=0),
                lambda: tl.Pack(4, "x", mask_key=""),
                lambda: tl.DataLoader("abc"),
                lambda: tl.DataLoader({0: 1}),
                lambda: tl.DataLoader(iter([1])),
                lambda: tl.DataLoader([1], tl.Map(abs)),
                lambda: tl.DataLoader([1], [abs]),
                lambda: tl.DataLoader([1], seed=1.0),
                lambda: tl.DataLoader([1], shuffle=1),
                lambda: tl.train_validation_split([1, 2], True),
                lambda: tl.FlatMap(str, 9)(12),
                lambda: tl.MapFields({})(1),
                lambda: tl.BatchMap(lambda rows: "ab", 2).map_rows([1, 2]),
                lambda: tl.BatchMap(lambda rows: 1, 2).map_rows([1, 2]),
                lambda: list(tl.Pack(2, "x").pack([1])),
            ],
        ),
        (
            ValueError,
            [
                lambda: tl.Batch(True),
                lambda: tl.FlatMap(iter, 0),
                lambda: tl.Pack(2.0, "x"),
                lambda: tl.Pack(4, ["x", "x"]),
                lambda: tl.Pack(4, "x", axis={"y": 0}),
                lambda: tl.Pack(4, "x", padding_values={"y": 0}),
                lambda: tl.Pack(4, "x", padding_values={"x": [0]}),
                lambda: tl.Pack(4, "x", position_key="x"),
                lambda: tl.Pack(4, "x", overflow="wrap"),
                lambda: tl.DataLoader([1], drop_remainder=True),
                lambda: tl.DataLoader([1], collate_fn=list),
                lambda: tl.DataLoader([1], seed=2**32),
                lambda: tl.DataLoader([1], num_epochs=0),
                lambda: tl.DataLoader([1], shard_index=1),
                lambda: tl.DataLoader([1], worker_count=-1),
                lambda: tl.DataLoader([1], world_size=2),
                lambda: tl.train_validation_split([1, 2], 2),
                lambda: tl.train_validation_split([1, 2], 1.0),
                lambda: tl.FlatMap(itertools.count, 9)(0),
                lambda: tl.BatchMap(lambda rows: {"a": 1}, 2).map_rows([1, 2]),
                lambda: tl.Batch(2).collate([{"a": 1}, {"b": 1}]),
                lambda: tl.Batch(2).collate([1, [1]]),
                lambda: list(tl.Pack(2, "x").pack([{"x": 1}])),
            ],
        ),
    ],
)
def test_bad_arguments(kind, makers):
    for make in makers:
        with pytest.raises(kind):
            make()


Point = collections.namedtuple("Point", "x y")


@dataclasses.dataclass(frozen=True)
class Box:
    size: float


def test_default_collation_keeps_nesting_and_promotes():
    rows = [
        {"z": Point(n, "ab"[n]), "a": (Box(n), None), 1: np.full(2, n, dtype)} for n, dtype in enumerate(["f2", "i1"])
    ]
    (batch,) = tl.DataLoader(rows, batch_size=2)
    assert list(batch) == [1, "a", "z"]
    assert (batch[1].dtype, batch[1].shape) == (np.float16, (2, 2))
    assert (batch["z"].x.tolist(), batch["z"].y.tolist()) == ([0, 1], ["a", "b"])
    assert (batch["a"][0].size.tolist(), batch["a"][1].tolist()) == ([0, 1], [None, None])


def test_transforms_and_samplers_of_grain():
    import grain

    class Double(grain.transforms.Map):
        def map(self, n):
            return 2 * n

    class Noise(grain.transforms.RandomMap):
        def random_map(self, n, rng):
            return n + rng.random()

    class Numbered(grain.transforms.MapWithIndex):
        def map_with_index(self, index, n):
            return index, n

    class Large(grain.transforms.Filter):
        def filter(self, n):
            return n > 3

    assert tl.Compose(Double(), abs)(-2) == 4
    assert list(tl.DataLoader(["a"], [Numbered()])) == [(0, "a")]
    sampler = grain.samplers.IndexSampler(9, grain.sharding.NoSharding(), shuffle=True, num_epochs=2, seed=7)
    operations = [Double(), Noise(), Large(), grain.transforms.Batch(4)]
    theirs = grain.DataLoader(data_source=range(9), sampler=sampler, operations=operations)
    assert plain(list(tl.DataLoader(range(9), operations, sampler=sampler))) == plain(list(theirs))
