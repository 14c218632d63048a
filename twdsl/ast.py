"""A ruleset as it was written. Nodes are immutable, and equal when they differ only in their spans."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from twdsl.diagnostics import NOWHERE, Span

RULESET_ANNOTATIONS = frozenset({"source", "learned", "operating_point"})
"""These belong to the ruleset wherever they stand."""


@dataclass(frozen=True, slots=True)
class Node:
    span: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True, slots=True)
class Atom(Node):
    """A name, value, duration or count. `spelling` differs from `text` when it is quoted."""

    text: str
    spelling: str


@dataclass(frozen=True, slots=True)
class Set(Node):
    """`[a, b]`."""

    values: tuple[Atom, ...]


@dataclass(frozen=True, slots=True)
class Entry(Node):
    """`choice`, `feature=choice` or `feature!=choice`. The choice `?` is None."""

    choice: Atom | Set | None
    feature: Atom | None = None
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Test(Node):
    entries: tuple[Entry, ...]

    @property
    def positional(self) -> bool:
        return all(entry.feature is None for entry in self.entries)


@dataclass(frozen=True, slots=True)
class Member(Node):
    test: Test
    count: Atom | None = None


@dataclass(frozen=True, slots=True)
class Group(Node):
    """Tests joined by `|`, and the link from the group before: `.` if adjacent, `* !absent *`, or else `*`."""

    members: tuple[Member, ...]
    adjacent: bool = False
    absent: Test | None = None


@dataclass(frozen=True, slots=True)
class Unless(Node):
    test: Test
    within: Atom


@dataclass(frozen=True, slots=True)
class Pattern(Node):
    duration: Atom
    groups: tuple[Group, ...]
    unless: tuple[Unless, ...] = ()


@dataclass(frozen=True, slots=True)
class Field(Node):
    key: Atom
    value: Atom | Set

    @property
    def content(self) -> str | tuple[str, ...]:
        return self.value.text if isinstance(self.value, Atom) else tuple(atom.text for atom in self.value.values)


@dataclass(frozen=True, slots=True)
class InnerComment(Node):
    """A comment that stands in a statement before `parts[before]`, or after its last part."""

    text: str
    before: int
    own_line: bool = False


@dataclass(frozen=True, slots=True)
class Statement(Node):
    blank_before: bool = field(default=False, kw_only=True)
    inner_comments: tuple[InnerComment, ...] = field(default=(), kw_only=True)

    @property
    def parts(self) -> tuple[Node, ...]:
        """The nodes before which the printer may start a new line."""
        return ()


@dataclass(frozen=True, slots=True)
class Comment(Statement):
    """A line of comment between other statements, without its `#`."""

    text: str


@dataclass(frozen=True, slots=True)
class Setting(Statement):
    keyword: str
    values: tuple[Atom | Test, ...]

    @property
    def parts(self) -> tuple[Node, ...]:
        return self.values


@dataclass(frozen=True, slots=True)
class Annotation(Statement):
    label: Atom
    fields: tuple[Field, ...] = ()

    @property
    def name(self) -> str:
        return self.label.text

    @property
    def parts(self) -> tuple[Node, ...]:
        return self.fields


@dataclass(frozen=True, slots=True)
class Rule(Statement):
    label: Atom
    pattern: Pattern

    @property
    def name(self) -> str:
        return self.label.text

    @property
    def parts(self) -> tuple[Node, ...]:
        parts: list[Node] = []
        for group in self.pattern.groups:
            parts += group.members if group.absent is None else (group.absent, *group.members)
        return (*parts, *self.pattern.unless)


@dataclass(frozen=True, slots=True)
class Event(Node):
    """`offset <values>{count} on entity fires`, a line of a rule test."""

    offset: Atom
    member: Member
    entity: Atom | None = None
    fires: bool = False


@dataclass(frozen=True, slots=True)
class RuleTest(Statement):
    """`test label for rule { events }`."""

    label: Atom
    rule: Atom
    events: tuple[Event, ...]
    closer: Node = field(default=Node(), repr=False)

    @property
    def name(self) -> str:
        return self.label.text

    @property
    def parts(self) -> tuple[Node, ...]:
        return (*self.events, self.closer)


class Block(NamedTuple):
    """A rule and what stands above it and belongs to it."""

    rule: Rule
    annotations: tuple[Annotation, ...]
    comments: tuple[Comment, ...]


@dataclass(frozen=True)
class Document(Node):
    statements: tuple[Statement, ...]

    @property
    def settings(self) -> tuple[Setting, ...]:
        return tuple(statement for statement in self.statements if isinstance(statement, Setting))

    @property
    def rules(self) -> tuple[Rule, ...]:
        return tuple(statement for statement in self.statements if isinstance(statement, Rule))

    @property
    def tests(self) -> tuple[RuleTest, ...]:
        return tuple(statement for statement in self.statements if isinstance(statement, RuleTest))

    def tests_of(self, rule: str) -> tuple[Statement, ...]:
        """The tests of the named rule, each after the comment lines directly above it, to put in another document."""
        return tuple(self._tests_by_rule.get(rule, ()))

    @cached_property
    def _tests_by_rule(self) -> dict[str, list[Statement]]:
        found: dict[str, list[Statement]] = {}
        comments: list[Statement] = []
        for statement in self.statements:
            if statement.blank_before:
                comments = []
            if isinstance(statement, RuleTest):
                found.setdefault(statement.rule.text, []).extend([*comments, statement])
            if isinstance(statement, Comment):
                comments.append(statement)
            else:
                comments = []
        return found

    @cached_property
    def features(self) -> tuple[str, ...]:
        values = next((setting.values for setting in self.settings if setting.keyword == "features"), ())
        return tuple(value.text for value in values if isinstance(value, Atom))

    @property
    def annotations(self) -> tuple[Annotation, ...]:
        """The annotations of the ruleset, which are those that no rule owns."""
        owned = {id(annotation) for block in self.blocks() for annotation in block.annotations}
        return tuple(each for each in self.statements if isinstance(each, Annotation) and id(each) not in owned)

    def blocks(self) -> Iterator[Block]:
        annotations: list[Annotation] = []
        comments: list[Comment] = []
        for statement in self.statements:
            if statement.blank_before:
                comments = []
            if isinstance(statement, Comment):
                comments.append(statement)
            elif isinstance(statement, Annotation):
                if statement.name not in RULESET_ANNOTATIONS:
                    annotations.append(statement)
            elif isinstance(statement, RuleTest):
                comments = []
            else:
                if isinstance(statement, Rule):
                    yield Block(statement, tuple(annotations), tuple(comments))
                annotations, comments = [], []
