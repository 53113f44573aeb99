"""A Ray cluster of two workers that talks to nothing beyond loopback."""

import contextlib
import os
import tempfile
from pathlib import Path
from unittest import mock

ENVIRONMENT = {
    # On any system, this makes Ray use loopback. Otherwise it finds its address by a socket to a public DNS server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "off",
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
}


@contextlib.contextmanager
def cluster():
    """Yield the ray module, connected. Ray reads some settings on import, so it must not have been imported yet."""
    # The path is short because it holds Unix sockets.
    with tempfile.TemporaryDirectory(dir="/tmp", prefix="ray") as home:
        # Without this file, Ray asks cloud metadata services where it runs, even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        with mock.patch.dict(os.environ, ENVIRONMENT, HOME=home):
            import ray

            assert not ray._private.ray_constants.ENABLE_RAY_CLUSTER
            ray.init(
                address="local",
                num_cpus=2,
                num_gpus=0,
                resources={"TPU": 0},  # a TPU would be looked up in a metadata service
                object_store_memory=200 << 20,
                include_dashboard=False,
                _temp_dir=home,
            )
            try:
                yield ray
            finally:
                ray.shutdown()
