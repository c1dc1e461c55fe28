"""Cuts seeded replicates into chunks, so that the answer does not depend on who runs which."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

# Work is counted in array cells. A chunk of this many takes some tens of milliseconds, which is long
# beside the cost of sending it and short enough for other requests to get a turn.
CELLS_PER_CHUNK = 4_000_000
CELLS_PER_CALL = 40_000  # the fixed cost of a replicate
MIN_CHUNK_SIZE = 4
Subject = TypeVar("Subject")
ChunkResult = TypeVar("ChunkResult")


@dataclass(frozen=True)
class Replication:
    """A number of replicates, and the seed that makes them repeat."""

    seed: int
    replicates: int
    chunk_size: int

    @property
    def n_chunks(self) -> int:
        """How many chunks hold the replicates."""
        return -(-self.replicates // self.chunk_size)

    def run_chunk(
        self, draw: Callable[[Subject, np.random.Generator, int], ChunkResult], study: Subject, index: int
    ) -> ChunkResult:
        """Draw a chunk's replicates from its own random stream, as `SeedSequence.spawn` would give it."""
        stream = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(index,)))
        return draw(study, stream, min(self.chunk_size, self.replicates - index * self.chunk_size))


def replicate(seed: int | None, replicates: int, cells_each: int) -> Replication:
    """Choose the chunks' size from a replicate's cost, and draw a seed if there is none."""
    chunk_size = max(MIN_CHUNK_SIZE, CELLS_PER_CHUNK // (CELLS_PER_CALL + cells_each))
    return Replication(secrets.randbits(31) if seed is None else seed, replicates, chunk_size)
