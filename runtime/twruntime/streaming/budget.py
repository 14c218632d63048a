"""How much memory a stream may take, and how that is spent."""

import os
from contextlib import suppress
from pathlib import Path

from twruntime.errors import InputError
from twruntime.streaming.reorder import HEAD_SIZE, NODE_SIZE

_NAME_BYTES = 200
"""A name of usual length, and its entries in Python's tables."""

_LONGEST_CHUNK = 4096
_ROOM_FOR_THE_QUIET = 256 * 2**20
_ASSUMED_MEMORY = 2**30


def default_memory(root: Path = Path("/")) -> int:
    """A quarter of what is available. The rest is for snapshots, and for other programs."""
    return (available_memory(root) or _ASSUMED_MEMORY) // 4


def available_memory(root: Path = Path("/")) -> int | None:
    """The bytes that this process can have: the machine's, or the limit of its container, service or `ulimit`."""
    if not hasattr(os, "sysconf"):  # Windows.
        return None
    import resource

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            for folder in Path(group.lstrip("/"), name).parents:
                with suppress(OSError, ValueError):  # No such file, or "max".
                    limits.append(int((root / "sys/fs/cgroup" / controllers / folder / name).read_text()))
    return min(limit for limit in limits if limit > 0)


class Budget:
    """Three quarters go to entities, an eighth to held events and an eighth to combinations of values.

    The limits are enforced after every `chunk` events of the stream, wherever its batches end, and leave room for
    what a chunk can add.
    """

    def __init__(self, memory: int, state_size: int) -> None:
        # An entity brings room for one node that is told, and so does not count as held.
        entity_bytes = 8 * (state_size + HEAD_SIZE + NODE_SIZE) + _NAME_BYTES
        room = memory * 3 // 4 // entity_bytes
        if room < 2:
            raise InputError(f"a memory budget of {memory:,} bytes is too small; give {3 * entity_bytes:,} or more")
        self.chunk = max(1, min(_LONGEST_CHUNK, room // 8))
        self.entities = room - self.chunk
        # Ever-new names and values are of no use, so they must not fill a budget that is large for safety's sake.
        ample = min(memory, max(_ROOM_FOR_THE_QUIET, memory // 16))
        self.unquestioned = min(self.entities, ample * 3 // 4 // entity_bytes)
        """Up to this many entities, none is forgotten."""
        self.held = max(1, memory // 8 // (8 * NODE_SIZE) - self.chunk)
        self.nodes = self.held + self.entities
        self.kind_bytes = max(2**16, memory // 16)
        self.spare_kind_bytes = max(2**16, ample // 16)

    def wants_sweep(self, live: int, newcomers: int) -> bool:
        """A sweep looks at every entity, so it waits for enough new ones to pay for it."""
        return live > self.entities or (live > self.unquestioned and newcomers >= live // 4)
