"""Datasets on a real S3 server and on a web server, exchanged with timenet and read from Python."""

import contextlib
import http.server
import itertools
import os
import pickle
import re
import threading
import time
from pathlib import Path
from unittest import mock

import boto3
import numpy as np
import pytest
import s3server
import timeloom as tl


@pytest.fixture(scope="module")
def bucket():
    with s3server.serve() as url, mock.patch.dict("os.environ", s3server.environment(url)):
        yield f"s3://{s3server.BUCKET}"


@pytest.fixture(scope="module")
def ecg(cli, tmp_path_factory):
    demo = tmp_path_factory.mktemp("remote") / "demo"
    cli("demo", "-o", demo)
    return tl.open(demo / "ecg")


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TIMELOOM_CACHE", str(tmp_path / "cache"))


@contextlib.contextmanager
def web_server(root, mishaps):
    """Serve byte ranges of the files under root. Each request meets the next mishap: None, "cut" or a status."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if isinstance(mishap := next(mishaps), int):
                return self.send_error(mishap)
            body = Path(root, self.path.lstrip("/")).read_bytes()
            asked = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
            self.send_response(206 if asked else 200)
            if asked:
                first, last = int(asked[1]), min(int(asked[2] or len(body)), len(body) - 1)
                self.send_header("Content-Range", f"bytes {first}-{last}/{len(body)}")
                body = body[first : last + 1]
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if mishap else body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def epoch(dataset):
    examples = dataset.examples(label="rhythm", shuffle={"block": 4, "window": 12})
    return list(examples.batches(8, seed=3))


def values_in_timenet(dataset):
    return {r.id: {s.name: s.to_numpy().tobytes() for s in r.sources[0].signals} for r in dataset.records}


def values_in_timeloom(dataset):
    return {r.key: {s.name: s.to_numpy().tobytes() for s in r.signals} for r in dataset}


def download(prefix, directory):
    """Copy an S3 registry's releases to a directory registry with boto3, since timenet is given local paths only."""
    for found in boto3.resource("s3").Bucket(s3server.BUCKET).objects.filter(Prefix=f"{prefix}/datasets/"):
        path = directory / found.key.removeprefix(f"{prefix}/datasets/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(found.get()["Body"].read())


def upload(directory, prefix):
    objects = boto3.resource("s3").Bucket(s3server.BUCKET)
    for path in filter(Path.is_file, directory.rglob("*")):
        objects.put_object(Key=f"{prefix}/datasets/{path.relative_to(directory)}", Body=path.read_bytes())


@pytest.mark.parametrize("kind", ["s3", "directory"])
def test_timenet_loads_what_we_push_and_we_read_what_it_pushes(kind, bucket, ecg, tmp_path):
    from timenet.client import TimeNet
    from timenet.registry import open_registry

    ours, theirs, want = tmp_path / "ours", tmp_path / "theirs", values_in_timeloom(ecg)
    tl.push(ecg, f"{bucket}/ours" if kind == "s3" else ours)
    if kind == "s3":
        download("ours", ours)
    client = TimeNet(str(ours), storage_path=tmp_path / "downloads")
    loaded = client.load("demo/ecg", auto_build=False)
    assert values_in_timenet(loaded) == want and len(loaded.tasks) == 40
    assert tl.open(client.download("demo/ecg")).samples == ecg.samples

    open_registry(str(theirs)).store(loaded)
    if kind == "s3":
        upload(theirs, "theirs")
        theirs = f"{bucket}/theirs"
    assert [(found["dataset_id"], found["records"]) for found in tl.list_datasets(theirs)] == [("demo/ecg", 40)]
    np.testing.assert_equal(epoch(tl.open("demo/ecg@latest", registry=theirs)), epoch(ecg))
    assert values_in_timeloom(tl.pull("demo/ecg", tmp_path / "pulled", registry=theirs)) == want
    with pytest.raises(tl.ExistsError):
        tl.push(ecg, theirs)


def test_commands_read_from_s3_what_they_read_from_disk(bucket, ecg, cli, tmp_path):
    [pushed] = tl.push(ecg, f"{bucket}/commands")
    for arguments in (["show", "record", 7], ["sql", "select rhythm, count(*) from records group by 1 order by 1"]):
        remote, local = (cli(arguments[0], at, *arguments[1:]).stdout for at in (pushed["location"], ecg.location))
        assert remote == local
    cli("verify", pushed["location"])
    remote = pickle.loads(pickle.dumps(tl.open(pushed["location"])))
    np.testing.assert_equal(epoch(remote), epoch(ecg))

    for volume in tl.extract(remote, tmp_path / "volumes", {"a": "fold <= 2", "b": "fold > 2"}):
        tl.push(volume["location"], f"{bucket}/commands")
    tl.collect(["demo/ecg-a", "demo/ecg-b"], tmp_path / "all", registry=f"{bucket}/commands")
    assert tl.open(tmp_path / "all").samples == ecg.samples


def test_an_unreliable_web_server_gives_the_same_batches(ecg):
    mishaps = itertools.cycle([503, "cut", None, 429, "cut", None])
    with web_server(ecg.location, mishaps) as url:
        np.testing.assert_equal(epoch(tl.open(url)), epoch(ecg))


def test_a_training_run_outlasts_an_outage_with_a_note(ecg, caplog):
    end = None

    def mishap(_):
        is_down = end and (time.monotonic() < end or "trying again" not in caplog.text)
        return 502 if is_down else None

    # The server's threads could not share a generator.
    with web_server(ecg.location, map(mishap, itertools.count())) as url:
        batches = tl.open(url).examples(label="rhythm", shuffle={"block": 4, "window": 12}).batches(8, seed=3)
        end = time.monotonic() + (70 if os.environ.get("TIMELOOM_SOAK") else 0)
        np.testing.assert_equal(list(batches), epoch(ecg))
    assert "502 Bad Gateway); trying again" in caplog.text


def test_a_server_that_stays_down_is_named_without_the_password(ecg, monkeypatch):
    monkeypatch.setenv("TIMELOOM_ATTEMPTS", "2")
    with web_server(ecg.location, itertools.repeat(503)) as url, pytest.raises(tl.TimeloomError) as caught:
        tl.open(url.replace("//", "//me:hush@"))
    assert f"{url}/manifest.json" in str(caught.value) and "503" in str(caught.value)
    assert "hush" not in str(caught.value)
