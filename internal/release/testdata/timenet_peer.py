"""Usage: timenet_peer.py TOOLS_DIR dump|rewrite RELEASE...

dump has timenet verify, audit and read each release, and writes what it read to RELEASE.json.
rewrite does so too, and then has timenet write the release again under RELEASE.again/, and dumps that.
"""

import json
import sys
import warnings
from pathlib import Path

from timenet.reader import TimeFReader
from timenet.registry import DatasetVersion
from timenet.writer import TimeFWriter

warnings.simplefilter("ignore")
sys.dont_write_bytecode = True  # in the folder of shared tools
sys.path.insert(0, sys.argv[1])

import timenet_dump  # noqa: E402

for release in map(Path, sys.argv[3:]):
    Path(f"{release}.json").write_text(json.dumps(timenet_dump.dump(release)))
    if sys.argv[2] == "rewrite":
        with TimeFReader(DatasetVersion.open_local(release)) as reader:
            dataset, root = reader.read(), Path(f"{release}.again")
            dataset.derive_schema()
            with TimeFWriter(root, dataset, values_backend=reader.values_backend, compression_level=1) as writer:
                writer.write()
        (again,) = root.glob("*/*/*")
        Path(f"{again}.json").write_text(json.dumps(timenet_dump.dump(again)))
