"""The example of distributed training, under the real torchrun."""

import os
import runpy
import socket
import subprocess
import sys
from pathlib import Path

import timeloom as tl

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "train_distributed.py"
# Ranks that are forked from a launcher with PyTorch loaded start in a fraction of the time.
TORCHRUN = "import torch._dynamo, torch.distributed.run as run; run.main()"


def torchrun(processes, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = [f"--nproc-per-node={processes}", "--start-method=fork", "--run-path", "--monitor-interval=0.1"]
    flags += ["--master-addr=127.0.0.1", f"--master-port={port}", "--local-addr=127.0.0.1"]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "OMP_NUM_THREADS": "1"}
    loopback["RES_OPTIONS"] = "attempts:0"  # or else PyTorch asks a name server about its own address
    command = [sys.executable, "-c", TORCHRUN, *flags, EXAMPLE, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | loopback)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_run_on_two_processes_resumes_on_three(cli, tmp_path):
    import torch

    cli("demo", "-o", tmp_path / "demo")
    dataset, recipe, checkpoint = tmp_path / "demo/sensor", tmp_path / "demo/sensor.yaml", tmp_path / "run.pt"
    examples = tl.open(dataset).examples(recipe, split="train")
    batches = examples.batches(24, shuffle=True, seed=0, epochs=3, drop_remainder=True, format="torch")
    steps = len(batches)
    assert f"step 7 of {steps} on 2 processes" in torchrun(2, dataset, recipe, checkpoint, "--steps", 7)
    assert f"step {steps} of {steps} on 3 processes" in torchrun(3, dataset, recipe, checkpoint)

    model = runpy.run_path(str(EXAMPLE))["make_model"](examples)
    velocities = [torch.zeros_like(weights) for weights in model.parameters()]
    for batch in batches:
        model.zero_grad()
        torch.nn.functional.cross_entropy(model(batch["values"]), batch["label"]).backward()
        for weights, velocity in zip(model.parameters(), velocities, strict=True):
            weights.data -= 0.05 * velocity.mul_(0.9).add_(weights.grad)
    torch.testing.assert_close(dict(torch.load(checkpoint)["model"]), dict(model.state_dict()), rtol=0, atol=1e-5)
