"""An arena's entities to a snapshot's records, and back."""

from operator import itemgetter

from twruntime.streaming import reorder
from twruntime.streaming.arena import Arena
from twruntime.streaming.kinds import UNREAD
from twruntime.streaming.reorder import HEAD_SIZE, KIND, NUMBER, ROW, STAMP, TIME, TOLD
from twruntime.streaming.snapshots import SavedEntity, SavedEvent, Snapshot, Transfer, damaged

_SAVED_FIELDS = (
    *(reorder.LATEST, reorder.FLOOR, reorder.SEEN, reorder.RESUMED, reorder.USEFUL),
    *(reorder.ALERT_TIME, reorder.ALERT_RULE, reorder.STREAK, reorder.STREAK_TIME, reorder.DOUBTS),
)
"""The order of a head's fields in a snapshot. None of them is used as an index."""

_saved_fields = itemgetter(*_SAVED_FIELDS)


def save_entity(arena: Arena, entity: int) -> SavedEntity:
    nodes, values_of = arena.nodes, arena.kinds.values_of
    head = arena.entities.heads[entity * HEAD_SIZE : (entity + 1) * HEAD_SIZE]
    head[reorder.CHANGED] = 0
    aside = head[reorder.ASIDE]
    held = [
        SavedEvent(
            nodes[node + NUMBER],
            nodes[node + ROW],
            nodes[node + TIME],
            values_of[nodes[node + KIND]],
            nodes[node + STAMP] == TOLD,
            node == aside,
        )
        for node in arena.nodes_of(entity)
    ]
    return SavedEntity(arena.entities.state(entity).tobytes(), tuple(held), _saved_fields(head))


def load_entities(arena: Arena, snapshot: Snapshot, transfer: Transfer, stamp: int) -> None:
    """Fill an empty arena that has room for the snapshot. Held events count as having arrived at `stamp`."""
    heads, held = arena.entities.heads, []
    for name, saved in snapshot.entities.items():
        if len(saved.head) != len(_SAVED_FIELDS):
            raise damaged("an entity has the wrong number of fields")
        entity = arena.entities[name]
        head = entity * HEAD_SIZE
        arena.entities.state(entity)[:] = transfer.state(saved.slots)
        for field, value in zip(_SAVED_FIELDS, saved.head, strict=True):
            heads[head + field] = value
        # An alert holds as long as its rule is there, wherever that now ranks.
        if (rule := transfer.new_places.get(heads[head + reorder.ALERT_RULE])) is None:
            heads[head + reorder.ALERT_TIME] = reorder.LONG_AGO
        else:
            heads[head + reorder.ALERT_RULE] = rule
        if any(event.number > snapshot.counters.get("arrivals", 0) for event in saved.held):
            raise damaged("a held event has not arrived yet")
        held += [(event.number, entity, event) for event in saved.held]
    held.sort(key=itemgetter(0))
    for _, entity, event in held:
        _load_event(arena, snapshot.features, entity, event, stamp)


def _load_event(arena: Arena, features: tuple[str, ...], entity: int, event: SavedEvent, stamp: int) -> None:
    control, nodes, heads, head = arena.control, arena.nodes, arena.entities.heads, entity * HEAD_SIZE
    # The loop relies on these: an event set aside is the only one, and lies ahead of all that are in the heap.
    if event.aside:
        fits = not heads[head + reorder.ASIDE] and event.time > heads[head + reorder.LATEST]
    else:
        fits = not event.told and event.time <= heads[head + reorder.LATEST]
    if not fits or len(event.values) != len(features):
        raise damaged("a held event does not fit its entity")
    values = event.values
    if features != arena.kinds.features:
        by_name = dict(zip(features, values, strict=True))
        values = tuple(by_name.get(feature, UNREAD) for feature in arena.kinds.features)
    node = reorder.new_node(control, nodes, entity, event.time, event.row, arena.kinds[values], stamp)
    nodes[node + NUMBER] = event.number
    if event.told:
        reorder.unlist(control, nodes, node)
    if event.aside:
        heads[head + reorder.ASIDE] = node
    else:
        heads[head + reorder.ROOT] = reorder.meld(nodes, heads[head + reorder.ROOT], node)
