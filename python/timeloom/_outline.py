"""What layouts and scores need to know of a recipe. internal/feed/outline.go is the other end."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Outline:
    keys: list[str]  # of a batch
    arrays: int  # of targets in an example: one for each group of channels and record
    targets: int  # the channels of one example
    label: Literal["", "class", "number", "list", "several"]
    fill: str  # of the targets
    known_categories: list[int]  # how many each known covariate of text has
    has_horizon: bool
    is_at_end: bool
    has_fixed_size: bool
    pads_right: bool  # some context has padding after it
    channels_last: bool
    is_packed: bool
    is_drawn: bool  # examples differ from one epoch to the next
    shuffles: bool
