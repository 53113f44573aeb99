"""Text-Fabric works through the Python functions, checked by Text-Fabric itself."""

import pytest
import timeloom as tl
from tf.fabric import Fabric


def test_a_work_is_cut_annotated_and_collected(shared, tmp_path):
    work = shared / "data/text-fabric/banks-volumes/work"
    made = tl.extract(work, tmp_path / "parts", {"one": [1], "two": [2]})
    assert [(volume["name"], volume["slots"]) for volume in made] == [("one", 55), ("two", 44)]
    two = tmp_path / "parts/two"
    assert tl.map_ids(two, work, [1, 44]) == [56, 99]
    assert tl.map_ids(work, two, [55, 56], missing="blank") == [None, 1]
    with pytest.raises(tl.ExistsError):
        tl.extract(work, tmp_path / "parts", {"two": [2]})
    with pytest.raises(tl.ValidationError, match="overlap"):
        tl.collect([two, work], tmp_path / "twice")

    (two / "mood.tf").write_text("@node\n@valueType=str\n\n2\tcalm\n")
    assert tl.carry(two, work, tmp_path / "moods")["names"] == ["mood"]
    assert (tmp_path / "moods/mood.tf").read_text().endswith("\n\n57\tcalm\n")

    tl.collect(tmp_path / "parts", tmp_path / "all", volume_type="part", feature_meta={"mood": {"by": "us"}})
    assert [found["content"] for found in tl.list_volumes(tmp_path / "all")] == ["one,two"]
    api = Fabric(locations=str(tmp_path / "all"), silent="deep").loadAll(silent="deep")
    assert [api.F.part.v(node) for node in api.F.otype.s("part")] == ["one", "two"]
    assert (dict(api.F.mood.items()), api.F.mood.meta["by"]) == ({57: "calm"}, "us")
    assert sum(len(targets) for _, targets in api.E.sim.items()) == 3332
