"""An arena's entities to a snapshot's records, and back."""

from operator import itemgetter

from twruntime.streaming import reorder
from twruntime.streaming.arena import Arena
from twruntime.streaming.kinds import UNREAD, Dated
from twruntime.streaming.reorder import ALERTED, FIRED, HEAD_SIZE, KIND, LAST, NUMBER, ROW, SILENT, STAMP, TIME
from twruntime.streaming.snapshots import SavedEntity, SavedEvent, Snapshot, Transfer, damaged

_SAVED_FIELDS = (
    *(LAST, reorder.FLOOR, reorder.SEEN, reorder.RESUMED, reorder.USEFUL),
    *(reorder.ALERT_TIME, reorder.ALERT_RULE, reorder.STREAK, reorder.STREAK_TIME),
)
"""The order of a head's fields in a snapshot, before LAST minus WITNESSED. None of them is used as an index."""

_saved_fields = itemgetter(*_SAVED_FIELDS)


def save_entity(arena: Arena, entity: int) -> SavedEntity:
    head = arena.entities.heads[entity * HEAD_SIZE : (entity + 1) * HEAD_SIZE]
    head[reorder.CHANGED] = 0
    held = tuple([_save_event(arena, node) for node in arena.nodes_of(entity)])
    fields = (*_saved_fields(head), head[LAST] - head[reorder.WITNESSED])
    return SavedEntity(arena.entities.state(entity).tobytes(), held, fields)


def _save_event(arena: Arena, node: int) -> SavedEvent:
    nodes = arena.nodes
    key, stamp = arena.kinds.keys_by_kind[nodes[node + KIND]], nodes[node + STAMP]
    values, hidden_from = key if isinstance(key, Dated) else (key, 0)
    told = stamp <= SILENT, stamp <= FIRED, stamp == FIRED
    return SavedEvent(nodes[node + NUMBER], nodes[node + ROW], nodes[node + TIME], values, *told, hidden_from)


def load_entities(arena: Arena, snapshot: Snapshot, transfer: Transfer, stamp: int) -> None:
    """Fill an empty arena that has room for the snapshot. Held events count as having arrived at `stamp`."""
    heads, held, arrivals = arena.entities.heads, [], snapshot.counters.get("arrivals", 0)
    for name, saved in snapshot.entities.items():
        if len(saved.head) != len(_SAVED_FIELDS) + 1:
            raise damaged("an entity has the wrong number of fields")
        entity = arena.entities[name]
        head = entity * HEAD_SIZE
        arena.entities.state(entity)[:] = transfer.state(saved.slots)
        for field, value in zip(_SAVED_FIELDS, saved.head, strict=False):
            heads[head + field] = value
        heads[head + reorder.WITNESSED] = heads[head + LAST] - saved.head[-1]
        # An alert holds as long as its rule is there, wherever that now ranks.
        if (rule := transfer.new_places.get(heads[head + reorder.ALERT_RULE])) is None:
            heads[head + reorder.ALERT_TIME] = reorder.LONG_AGO
        else:
            heads[head + reorder.ALERT_RULE] = rule
        if any(event.number > arrivals or len(event.values) != len(snapshot.features) for event in saved.held):
            raise damaged("a held event does not fit the stream")
        held += [(event.number, entity, event) for event in saved.held]
    held.sort(key=itemgetter(0))
    has_new_rules = transfer.has_new_rules
    for _, entity, event in held:
        if has_new_rules and event.told:
            event.hidden_from = event.hidden_from or arrivals
        _load_event(arena, snapshot.features, entity, event, stamp)


def _load_event(arena: Arena, features: tuple[str, ...], entity: int, event: SavedEvent, stamp: int) -> None:
    control, nodes, heads, head = arena.control, arena.nodes, arena.entities.heads, entity * HEAD_SIZE
    values = event.values
    if features != arena.kinds.features:
        by_name = dict(zip(features, values, strict=True))
        values = tuple(by_name.get(feature, UNREAD) for feature in arena.kinds.features)
    kind = arena.kinds[Dated(values, event.hidden_from) if event.hidden_from else values]
    node = reorder.new_node(control, nodes, entity, event.time, event.row, kind, stamp)
    nodes[node + NUMBER] = event.number
    reorder.hold(heads, nodes, head, node)
    if event.told:
        reorder.unlist(control, nodes, node)
        nodes[node + STAMP] = SILENT if not event.fired else FIRED if event.suppressed else ALERTED
        control[reorder.TOLD] += 1
    # A saved head may lack the time of a last arrival that jumped ahead, which the held event still has.
    if event.number == heads[head + reorder.SEEN] and event.time > heads[head + LAST]:
        heads[head + reorder.WITNESSED], heads[head + LAST] = heads[head + LAST], event.time
