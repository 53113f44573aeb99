"""A real S3 server on loopback: SeaweedFS where it can be had, else moto.

Run as a script, it prints its URL and serves until its input closes.
"""

import contextlib
import fcntl
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from ports import free_ports

BUCKET = "timeloom-test"
KEY = "testing"
SEAWEEDFS = "4.18"
TOOLS = Path(__file__).resolve().parent.parent / ".tools"


def environment(url):
    """The variables that send an S3 client to the server, and nowhere else."""
    return {
        "AWS_ENDPOINT_URL": url,
        "AWS_ENDPOINT_URL_S3": url,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": KEY,
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def find_weed():
    """Return SeaweedFS's program, installing it under .tools if micromamba can, or None."""
    prefix = TOOLS / f"seaweedfs-{SEAWEEDFS}"
    weed = prefix / "bin" / "weed"
    with (TOOLS / "seaweedfs.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not weed.exists() and shutil.which("micromamba"):
            install = ["micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", f"seaweedfs={SEAWEEDFS}"]
            subprocess.run(install, stdout=sys.stderr, check=False)
    return weed if weed.exists() else None


def weed_command(weed, directory, ports):
    identity = {"name": KEY, "credentials": [{"accessKey": KEY, "secretKey": KEY}], "actions": ["Admin"]}
    (directory / "s3.json").write_text(json.dumps({"identities": [identity]}))
    listeners = [f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    return [
        *(weed, "server", "-s3", f"-dir={directory}", f"-s3.config={directory}/s3.json"),
        *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0", "-s3.iam=false"),
        *("-master.peers=none", "-master.volumeSizeLimitMB=1024", "-volume.max=64", "-volume.minFreeSpace=0"),
        *(f"-{part}.localSocket={directory}/{part}.sock" for part in ("s3", "filer")),
        *(f"{flag}={port}" for flag, port in zip(listeners, ports, strict=True)),
    ]


def wait_until_writable(url, process):
    client = boto3.client(
        "s3",
        endpoint_url=url,
        region_name="us-east-1",
        aws_access_key_id=KEY,
        aws_secret_access_key=KEY,
        config=Config(retries={"total_max_attempts": 1}),
    )
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(BotoCoreError, ClientError):
            client.create_bucket(Bucket=BUCKET)
        with contextlib.suppress(BotoCoreError, ClientError):
            # SeaweedFS holds its first conditional write back for some seconds.
            client.put_object(Bucket=BUCKET, Key=f"ready-{time.monotonic()}", Body=b"ready", IfNoneMatch="*")
            return True
        time.sleep(0.1)
    return False


@contextlib.contextmanager
def serve():
    """Start a server that has the bucket BUCKET, and yield its URL. TIMELOOM_TEST_S3=moto chooses moto."""
    weed = None if os.environ.get("TIMELOOM_TEST_S3") == "moto" else find_weed()
    ports = free_ports(8)
    url = f"http://127.0.0.1:{ports[0]}"
    with tempfile.TemporaryDirectory(prefix="timeloom-s3-") as name, tempfile.TemporaryFile("w+") as log:
        moto = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(ports[0])]
        command = weed_command(weed, Path(name), ports) if weed else moto
        process = subprocess.Popen(command, cwd=name, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            if not wait_until_writable(url, process):
                log.seek(0)
                raise RuntimeError(f"the S3 server did not start:\n{log.read()[-4000:]}")
            yield url
        finally:
            process.kill()
            process.wait()
            for port in ports:  # SeaweedFS puts these in /tmp, whatever its flags say
                for path in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                    path.unlink(missing_ok=True)


if __name__ == "__main__":
    with serve() as endpoint:
        print(endpoint, flush=True)
        sys.stdin.read()
