"""Which entities give way when memory runs short."""

from itertools import islice

from twruntime.streaming import reorder
from twruntime.streaming.arena import Arena
from twruntime.streaming.budget import Budget
from twruntime.streaming.reorder import HEAD_SIZE

_WITNESSES = 32
_FEWEST_WITNESSES = 3


def sweep(arena: Arena, budget: Budget) -> list[str]:
    """Drop entities that have been quiet for longer than a rule reaches, and others if there are still too many.

    Both go longest idle first. Returns their names.
    """
    entities, control = arena.entities, arena.control
    order, lateness = entities.longest_idle_first(), control[reorder.LATENESS]
    latest, present = _own_clocks(arena, order)

    def is_quiet(entity: int) -> bool:
        now: int = present[entity] - lateness
        return latest[entity] < now and _useful_until(arena, entity) < now

    candidates = list(islice(filter(is_quiet, order), max(0, len(order) - budget.unquestioned * 3 // 4)))
    # Running what they hold may bring an alert, whose suppression must last.
    arena.drain(candidates)
    leaving = list(filter(is_quiet, candidates))
    if len(order) > budget.entities and (excess := len(order) - len(leaving) - budget.entities * 7 // 8) > 0:
        gone = set(leaving)
        leaving += islice((entity for entity in order if entity not in gone), excess)
    holding = {arena.nodes[node + reorder.ENTITY] for node in arena.by_arrival()}
    arena.drain(leaving)
    for entity in leaving:
        until, now = _useful_until(arena, entity), max(latest[entity], present[entity] - lateness)
        if until >= now or (entity in holding and now == latest[entity]):
            control[reorder.EVICTED] += 1
        elif until >= entities.heads[entity * HEAD_SIZE + reorder.FLOOR]:
            # Only a backlog could use this state, and the loop counts it if one comes.
            control[reorder.FORGOTTEN] = max(control[reorder.FORGOTTEN], until)
    names = [entities.names[entity] for entity in leaving]
    for entity in leaving:
        entities.drop(entity)
    entities.newcomers = 0
    return names


def _own_clocks(arena: Arena, order: list[int]) -> tuple[list[int], list[int]]:
    """For each entity its latest time, and a cautious estimate of what its own clock shows now.

    The stream's time is read from groups of entities with one vote each, so one wrong clock cannot move it. An entity's
    clock is taken to have run only as far as the stream's has since its last arrival, which spares one that lags. The
    present is read from where the latest runs of arrivals began, which spares a file sorted by entity.
    """
    entities = arena.entities
    latest = entities.field(reorder.LAST)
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


def _useful_until(arena: Arena, entity: int) -> int:
    """The time up to which the entity's state, or an event that it holds, can matter to another event."""
    nodes, table = arena.nodes, arena.kinds.table
    until: int = arena.entities.heads[entity * HEAD_SIZE + reorder.USEFUL]
    for node in arena.nodes_of(entity):
        until = max(until, nodes[node + reorder.TIME] + table[nodes[node + reorder.KIND] + reorder.REACH])
    return until
