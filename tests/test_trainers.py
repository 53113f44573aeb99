"""The real trainers, on one and two processes: each example comes once an epoch, and any checkpoint resumes exactly."""

import os

import numpy as np
import pytest
import timeloom as tl
from ranks import launch

FITS = ["plain", "validated", "by steps", "by steps, validated", "cut short", "made anew", "estimated", "filtered"]
FITS += ["filtered, by steps", "endless", "endless, estimated", "endless, cut short", "one run"]
FITS_ON_TWO = FITS if os.environ.get("TIMELOOM_SOAK") else ["plain", "filtered"]
WORKERS = {"dataloader_num_workers": 2}
PERSISTENT = WORKERS | {"dataloader_persistent_workers": True}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("trainers")
    values = np.random.default_rng(0).standard_normal((12, 1, 200), np.float32)
    tl.import_arrays(values, root / "data", axes="record,channel,time", quiet=True)
    return root


@pytest.mark.parametrize(("fit", "processes"), [(fit, 1) for fit in FITS] + [(fit, 2) for fit in FITS_ON_TWO])
def test_lightning(root, fit, processes):
    launch("lightning_fit", processes, root, fit)


def test_lightning_starts_its_own_ranks(root):
    launch("lightning_starts_its_own_ranks", 1, root)


def test_lightning_saves_after_sigterm(root):
    launch("lightning_saves_after_sigterm", 1, root)


@pytest.mark.parametrize("processes", [1, 2])
def test_accelerate(root, processes):
    launch("accelerate_loop", processes, root)


def test_accelerate_ends_an_epoch_with_an_optimizer_step(root):
    launch("accelerate_accumulates", 1, root)


@pytest.mark.parametrize("processes", [1, 2])
def test_a_loader_inside_an_iterable_dataset(root, processes):
    launch("iterable_dataset", processes, root)


@pytest.mark.parametrize(("processes", "options"), [(1, {}), (2, {}), (1, WORKERS), (1, PERSISTENT)], ids=str)
def test_the_hugging_face_trainer(root, processes, options):
    launch("trainer_run", processes, root, options)
