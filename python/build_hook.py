"""Builds the `timeloom` command into the wheel, which then needs no Go."""

import os
import platform
import shutil
import subprocess
import sysconfig
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def platform_tag() -> str:
    """Name what the command runs on. It does not depend on the version of Python."""
    if platform.system() == "Darwin":  # Python itself may be universal, and built for an older system
        oldest = os.environ.get("MACOSX_DEPLOYMENT_TARGET") or platform.mac_ver()[0]
        return f"macosx_{oldest.split('.')[0]}_0_{platform.machine()}"
    return sysconfig.get_platform().replace("-", "_").replace(".", "_")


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
        build_data.update(pure_python=False, tag=f"py3-none-{platform_tag()}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._directory.cleanup()
