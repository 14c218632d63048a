"""The format of saved state, and how state passes from one ruleset to another.

A snapshot names each rule by its meaning and counts its slots, so a reader needs no other file to find a rule's state.
`layout` says how `lowering.py` ordered a rule's slots; a change takes a new number and a conversion in `Transfer`.
"""

import hashlib
import sys
import zlib
from array import array
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import msgpack
import msgspec
from msgspec import Meta, Struct

from twruntime.errors import StateError
from twruntime.instants import MAX_TIME, MIN_TIME
from twruntime.matching import kernel
from twruntime.matching.lowering import Program
from twruntime.meaning import canonical_pattern
from twruntime.model import Ruleset
from twruntime.reading.clocks import ClockState

FORMAT = "timeweaver-state"
VERSION = 1
LAYOUT = f"1-{sys.byteorder}"

_LONGEST_PIECE = 2**32 - 1
"""msgpack has no longer string of bytes, so a larger state is a list of them."""

_LARGEST = 1 << 61
_Count = Annotated[int, Meta(ge=0, le=_LARGEST)]
_Moment = Annotated[int, Meta(ge=-_LARGEST, le=_LARGEST)]
_Time = Annotated[int, Meta(ge=MIN_TIME, le=MAX_TIME)]
_Row = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]


class SavedEvent(Struct, array_like=True, gc=False):
    number: _Count
    row: _Row
    time: _Time
    values: tuple[str | bool | None, ...]
    told: bool
    fired: bool
    suppressed: bool = False
    hidden_from: _Count = 0


class SavedEntity(Struct, array_like=True, gc=False):
    slots: bytes
    held: tuple[SavedEvent, ...] = ()
    head: tuple[_Moment, ...] = ()


class SavedRule(Struct, array_like=True):
    meaning: str
    slot_count: _Count
    firings: _Count = 0
    since: _Count = 0
    """How many events the stream had had when the rule was added."""


class Snapshot(Struct):
    owner: str
    layout: str
    rules: list[SavedRule]
    entities: dict[str, SavedEntity]
    counters: dict[str, _Count]
    features: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    follows: int | None = None
    """The checksum of the snapshot to which this one holds the changes."""
    forgotten: _Moment = -_LARGEST
    clocks: ClockState = ClockState()


class Layout:
    """A ruleset lowered from one spelling of each pattern, so that rules of one meaning have the same slots."""

    def __init__(self, ruleset: Ruleset) -> None:
        patterns = [canonical_pattern(rule.pattern) for rule in ruleset.rules]
        self.program = Program(patterns)
        self.rules = [
            SavedRule(hashlib.sha256(msgspec.json.encode((ruleset.entity, pattern))).hexdigest()[:24], len(slots))
            for pattern, slots in zip(patterns, self.program.rule_slots, strict=True)
        ]


class Transfer:
    """Turns saved slots into a state of `layout`. Rules that were not saved start clean."""

    def __init__(self, saved: list[SavedRule], layout: Layout) -> None:
        program = layout.program
        starts, self._saved_size = [], kernel.FIRST_FREE_SLOT
        for rule in saved:
            starts.append(self._saved_size)
            self._saved_size += rule.slot_count
        places: dict[tuple[str, int], list[int]] = {}
        for place, rule in reversed(list(enumerate(saved))):
            places.setdefault((rule.meaning, rule.slot_count), []).append(place)
        self.new_places: dict[int, int] = {}
        """For each saved rule that is still there, its place now."""
        self.has_new_rules = any((rule.meaning, rule.slot_count) not in places for rule in layout.rules)
        # Runs of slots as [from, to, count]. The slot that is never muted is left out, and so stays zero.
        self._copies = [[0, 0, kernel.NEVER_MUTED]]
        for place, (rule, slots) in enumerate(zip(layout.rules, program.rule_slots, strict=True)):
            if twins := places.get((rule.meaning, rule.slot_count)):
                old = twins.pop() if len(twins) > 1 else twins[0]
                self.new_places.setdefault(old, place)
                source, target, count = self._copies[-1]
                if (source + count, target + count) == (starts[old], slots.start):
                    self._copies[-1][2] += len(slots)
                else:
                    self._copies.append([starts[old], slots.start, len(slots)])
        self._fresh = bytes(8 * program.state_size)
        steps = zip(program.steps, program.limits, strict=True)
        self._bounds = [(step[2] + 2, limit) for step, limit in steps if step[0] == kernel.DELAY]
        self._bounds += [(kernel.NOW, _LARGEST), (kernel.POSITION, _LARGEST)]

    def state(self, slots: bytes) -> "array[int]":
        if len(slots) != 8 * self._saved_size:
            raise damaged("an entity has the wrong number of slots")
        saved, state = array("q", slots), array("q", self._fresh)
        for source, target, count in self._copies:
            state[target : target + count] = saved[source : source + count]
        # A ring's cursor is the only slot that the kernel uses as an index.
        for slot, limit in self._bounds:
            if not 0 <= state[slot] < limit:
                raise damaged("a counter is out of range")
        return state


def damaged(reason: str) -> StateError:
    return StateError(f"the saved state is damaged: {reason}")


def pack(snapshot: Snapshot) -> tuple[bytes, int]:
    """The bytes of a snapshot, and its checksum."""
    body = memoryview(msgspec.msgpack.encode(snapshot))
    pieces = [body[start : start + _LONGEST_PIECE] for start in range(0, len(body), _LONGEST_PIECE)]
    checksum, state = zlib.crc32(body), pieces if len(pieces) > 1 else body
    return msgspec.msgpack.encode(
        {"format": FORMAT, "version": VERSION, "checksum": checksum, "state": state}
    ), checksum


def unpack(data: bytes | Iterable[bytes], owner: str) -> Snapshot:
    """Read a whole snapshot and the changes that follow it, given one by one or joined, as one snapshot."""
    whole, previous = None, None
    for part in [data] if isinstance(data, bytes | bytearray | memoryview) else data:
        for document in _documents(part):
            snapshot = _read(document, owner)
            if snapshot.follows is not None:
                if whole is None or snapshot.follows != previous:
                    raise damaged("it holds changes to a snapshot that is not the one before it")
                for name in snapshot.dropped:
                    whole.entities.pop(name, None)
                whole.entities.update(snapshot.entities)
                snapshot.entities = whole.entities
            whole, previous = snapshot, document["checksum"]
    if whole is None:
        raise damaged("it is empty")
    return whole


def _documents(data: bytes | memoryview) -> Iterator[Any]:
    unpacker = msgpack.Unpacker(max_buffer_size=max(len(data), 1))
    unpacker.feed(data)
    while unpacker.tell() < len(data):
        try:
            document = unpacker.unpack()
        except (ValueError, TypeError, msgpack.UnpackException):
            raise damaged("it is cut short, or is not Timeweaver's") from None
        yield document


def _read(document: Any, owner: str) -> Snapshot:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise damaged("it does not start as Timeweaver's state does")
    version, body = document.get("version"), document.get("state")
    if type(version) is int and version > VERSION:
        raise StateError(f"the saved state has version {version}, newer than this program's {VERSION}; upgrade it")
    if isinstance(body, list) and all(isinstance(piece, bytes) for piece in body):
        body = b"".join(body)
    if version != VERSION or not isinstance(body, bytes) or zlib.crc32(body) != document.get("checksum"):
        raise damaged("its checksum does not match")
    try:
        snapshot = msgspec.msgpack.decode(body, type=Snapshot)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise damaged(str(error)) from None
    if snapshot.layout != LAYOUT:
        raise StateError(f"the saved state has the slot layout {snapshot.layout!r}, and this program reads {LAYOUT!r}")
    if snapshot.owner != owner:
        raise StateError(f"the state was saved by a {snapshot.owner}, so a {owner} cannot restore it")
    return snapshot
