"""Builds the `timeloom` command into the wheel, which then needs no Go."""

import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import zipfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def platform_tag(command: str) -> str:
    """Name what the command runs on. It does not depend on the version of Python."""
    if platform.system() == "Darwin":  # Python itself may be universal, and built for an older system
        oldest = os.environ.get("MACOSX_DEPLOYMENT_TARGET") or platform.mac_ver()[0]
        return f"macosx_{oldest.split('.')[0]}_0_{platform.machine()}"
    return audited_tag(command)


def audited_tag(command: str) -> str:
    """Ask auditwheel for the oldest Linux that has what the command needs. It looks only at wheels."""
    wheel = f"{command}-0-py3-none-linux_{platform.machine()}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.write(command, "timeloom")
        archive.writestr("timeloom-0.dist-info/RECORD", "timeloom,,\n")
    report = subprocess.check_output([sys.executable, "-m", "auditwheel", "show", "--json", wheel])
    return str(json.loads(report)["overall_tag"])


class CommandHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if shutil.which("go") is None:
            raise RuntimeError("building Timeloom from source needs Go and a C compiler; a built wheel needs neither")
        self._directory = tempfile.TemporaryDirectory()
        command = os.path.join(self._directory.name, "timeloom")
        subprocess.run(
            ["go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", command, "./cmd/timeloom"],
            cwd=self.root,
            env=os.environ | {"CGO_ENABLED": "1"},
            check=True,
        )
        build_data["shared_scripts"][command] = "timeloom"
        build_data.update(pure_python=False, tag=f"py3-none-{platform_tag(command)}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._directory.cleanup()
