"""The example of distributed training, under the real torchrun."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import timeloom as tl
from ports import free_ports
from ranks import LOOPBACK

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "train_distributed.py"
# Loading PyTorch takes most of the time, so one interpreter launches every run, and the ranks are its forks.
LAUNCHER = """
import json, sys, torch._dynamo, torch.distributed.run
for arguments in json.loads(sys.argv[1]):
    torch.distributed.run.main(arguments)
"""


def torchrun(*runs):
    """Launch the example for each of the runs, a number of processes and then its arguments, and return the output."""
    flags = ["--start-method=fork", "--run-path", "--master-addr=127.0.0.1", "--local-addr=127.0.0.1"]
    launches = [
        [*flags, f"--master-port={port}", f"--nproc-per-node={processes}", str(EXAMPLE), *map(str, arguments)]
        for port, (processes, *arguments) in zip(free_ports(len(runs)), runs, strict=True)
    ]
    command, environment = [sys.executable, "-c", LAUNCHER, json.dumps(launches)], os.environ | LOOPBACK
    done = subprocess.run(command, capture_output=True, text=True, env=environment | {"OMP_NUM_THREADS": "1"})
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_run_on_two_processes_resumes_on_three(cli, tmp_path):
    import torch

    cli("demo", "-o", tmp_path / "demo")
    dataset, recipe, checkpoint = tmp_path / "demo/sensor", tmp_path / "demo/sensor.yaml", tmp_path / "run.pt"
    examples = tl.open(dataset).examples(recipe, split="train")
    batches = examples.batches(24, shuffle=True, seed=0, epochs=3, drop_remainder=True, format="torch")
    steps = len(batches)
    output = torchrun((2, dataset, recipe, checkpoint, "--steps", 7), (3, dataset, recipe, checkpoint))
    assert f"step 7 of {steps} on 2 processes" in output and f"step {steps} of {steps} on 3 processes" in output

    model = runpy.run_path(str(EXAMPLE))["make_model"](examples)
    velocities = [torch.zeros_like(weights) for weights in model.parameters()]
    for batch in batches:
        model.zero_grad()
        torch.nn.functional.cross_entropy(model(batch["values"]), batch["label"]).backward()
        for weights, velocity in zip(model.parameters(), velocities, strict=True):
            weights.data -= 0.05 * velocity.mul_(0.9).add_(weights.grad)
    torch.testing.assert_close(dict(torch.load(checkpoint)["model"]), dict(model.state_dict()), rtol=0, atol=1e-5)
