"""How a memory budget is spent, and which entities give way."""

from twruntime.errors import InputError
from twruntime.streaming import reorder
from twruntime.streaming.arena import Arena
from twruntime.streaming.reorder import HEAD_SIZE, NODE_SIZE

_NAME_BYTES = 200
"""A name of usual length, and its entries in Python's tables."""

_LONGEST_CHUNK = 4096
_NEWCOMERS_PER_SWEEP = 4096
_WITNESSES = 32
_FEWEST_WITNESSES = 3


class Budget:
    """Three quarters go to entities, an eighth to held events and an eighth to combinations of values.

    The limits are enforced after every `chunk` events of the stream, wherever its batches end, and leave room for
    what a chunk can add.
    """

    def __init__(self, memory: int, state_size: int) -> None:
        # An entity may have one node set aside that no longer counts as held.
        self.entity_bytes = 8 * (state_size + HEAD_SIZE + NODE_SIZE) + _NAME_BYTES
        room = memory * 3 // 4 // self.entity_bytes
        if room < 2:
            raise InputError(
                f"a memory budget of {memory:,} bytes is too small; give {3 * self.entity_bytes:,} or more"
            )
        self.chunk = max(1, min(_LONGEST_CHUNK, room // 8))
        self.entities = room - self.chunk
        self.held = max(1, memory // 8 // (8 * NODE_SIZE) - self.chunk)
        self.kind_bytes = max(2**16, memory // 16)

    def wants_sweep(self, live: int, newcomers: int) -> bool:
        """A sweep looks at every entity, so it waits for enough new ones to pay for it."""
        return live > self.entities or newcomers >= max(_NEWCOMERS_PER_SWEEP, live // 2)


def sweep(arena: Arena, most: int, horizon: int) -> tuple[list[str], int]:
    """Drop the entities that no rule can use any more, and then the longest idle if there are still too many.

    Returns their names, and how many of them a rule could still have used.
    """
    entities, lateness = arena.entities, arena.control[reorder.LATENESS]
    order = sorted(entities.values(), key=entities.field(reorder.SEEN).__getitem__)
    latest, present = _own_clocks(arena, order)
    # Held events have not yet added to USEFUL, so only entities idle for the whole horizon are looked at.
    idle = [entity for entity in order if present[entity] - latest[entity] > horizon + lateness]
    arena.drain(idle)
    leaving = [entity for entity in idle if not _is_useful(arena, entity, present[entity] - lateness)]
    evicted = 0
    if len(order) > most and (excess := len(order) - len(leaving) - (most - most // 8)) > 0:
        gone = set(leaving)
        oldest = [entity for entity in order if entity not in gone][:excess]
        holding = {arena.nodes[node + reorder.ENTITY] for node in arena.by_arrival()}
        arena.drain(oldest)
        evicted = sum(
            _is_useful(arena, entity, max(latest[entity], present[entity] - lateness))
            or (entity in holding and present[entity] - latest[entity] <= lateness)
            for entity in oldest
        )
        leaving += oldest
    names = [entities.names[entity] for entity in leaving]
    for entity in leaving:
        arena.drop(entity)
    entities.newcomers = 0
    return names, evicted


def _own_clocks(arena: Arena, order: list[int]) -> tuple[list[int], list[int]]:
    """For each entity its latest time, and a cautious estimate of what its own clock shows now.

    The stream's time is read from groups of entities with one vote each, so one wrong clock cannot move it. An entity's
    clock is taken to have run only as far as the stream's has since its last arrival, which spares one that lags. The
    present is read from where the latest runs of arrivals began, which spares a file sorted by entity.
    """
    entities, nodes = arena.entities, arena.nodes
    pairs = zip(entities.field(reorder.LATEST), entities.field(reorder.ASIDE), strict=True)
    latest = [nodes[aside + reorder.TIME] if aside else time for time, aside in pairs]
    present = latest.copy()
    size = max(_FEWEST_WITNESSES, min(_WITNESSES, len(order) // 8))
    if len(order) >= 2 * size:
        now = sorted(entities.heads[entity * HEAD_SIZE + reorder.RESUMED] for entity in order[-size:])[size // 4]
        for start in range(size, len(order) - size + 1, size):
            then = sorted(map(latest.__getitem__, order[start : start + size]))[size // 2]
            if now > then:
                for entity in order[start - size : start]:
                    time = latest[entity]
                    if time < now:
                        present[entity] = now if time > then else time + now - then
    return latest, present


def _is_useful(arena: Arena, entity: int, time: int) -> bool:
    """Whether the state of a drained entity can matter to an event at `time` or later."""
    heads, nodes, head = arena.entities.heads, arena.nodes, entity * HEAD_SIZE
    until: int = heads[head + reorder.USEFUL]
    if aside := heads[head + reorder.ASIDE]:
        table, kind = arena.kinds.table, nodes[aside + reorder.KIND]
        fires = table[kind + reorder.END] > table[kind + reorder.LONE_STEPS]
        reach = max(table[kind + reorder.REACH], arena.control[reorder.MONITORING] if fires else -1)
        until = max(until, nodes[aside + reorder.TIME] + reach)
    return until >= time
