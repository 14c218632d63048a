"""Patterns and their tests, counts and durations, from AST to model."""

from collections.abc import Sequence

from twdsl import ast
from twdsl.decompiler import shown
from twdsl.diagnostics import excerpt
from twdsl.problems import Problems, nearest
from twruntime import model
from twruntime.durations import MAX_DURATION, format_duration, parse_duration
from twruntime.errors import InputError
from twruntime.reading.values import composed
from twruntime.validation import MAX_PATTERN_STATES, count_states

_MAX_FEATURES_SHOWN = 12


class PatternCompiler:
    """Without features, tests are not held against them, since the missing setting is the one problem."""

    def __init__(self, features: Sequence[str]) -> None:
        self.written_features = tuple(composed(feature) for feature in features)
        self.features = tuple(dict.fromkeys(self.written_features))
        self.order = {feature: index for index, feature in enumerate(self.features)}
        self.problems = Problems()
        self.states = 0
        """Of all the patterns so far."""

    def pattern(self, pattern: ast.Pattern) -> model.Pattern:
        compiled = model.Pattern(
            self.duration(pattern.duration) or 0,
            tuple(self._group(group) for group in pattern.groups),
            tuple(model.Unless(self.test(each.test), self.duration(each.within) or 0) for each in pattern.unless),
        )
        states = count_states(compiled)
        if states > MAX_PATTERN_STATES:
            message = f"the pattern needs more than the limit of {MAX_PATTERN_STATES:,} states"
            advice = "lower its counts, or join fewer different tests with `|`"
            self.problems.report("too-many-states", pattern.span, message, advice)
        else:
            self.states += states
        return compiled

    def _group(self, group: ast.Group) -> model.Group:
        members = tuple(model.Member(self.test(member.test), self.count(member.count)) for member in group.members)
        return model.Group(members, group.adjacent, None if group.absent is None else self.test(group.absent))

    def count(self, count: ast.Atom | None) -> int:
        if count is None:
            return 1
        digits = count.text.lstrip("0")
        if not digits:
            advice = "write 1 or more; to ask that an event is absent, write `* !<...> *` or `unless`"
            self.problems.report("zero-count", count.span, "a count of zero has no meaning", advice)
        elif len(digits) > len(str(MAX_PATTERN_STATES)) or int(digits) > MAX_PATTERN_STATES:
            self.problems.report(
                "count-too-large", count.span, "the count is past the limit", f"write at most {MAX_PATTERN_STATES}"
            )
        else:
            return int(digits)
        return 1

    def duration(self, duration: ast.Atom) -> int | None:
        try:
            return parse_duration(duration.text)
        except InputError:
            advice = f"write a multiple of 0.001ms, up to {format_duration(MAX_DURATION)}"
            self.problems.report("duration-out-of-range", duration.span, "the duration is too long or too fine", advice)
            return None

    def test(self, test: ast.Test, any_column: bool = False) -> model.Test:
        if test.positional:
            columns = self._positional_columns(test)
        else:
            columns = [self._named_column(entry, any_column) for entry in test.entries]
            named = (entry.feature for entry in test.entries if entry.feature is not None)
            self.problems.unique("feature", named, "name it once, with a set of values such as `[A,B]`")
        conditions = [self._condition(column, entry) for column, entry in zip(columns, test.entries, strict=True)]
        kept = (condition for condition in conditions if condition is not None)
        return tuple(sorted(kept, key=lambda each: (self.order.get(each.feature, len(self.order)), each.feature)))

    def _positional_columns(self, test: ast.Test) -> Sequence[str]:
        if len(test.entries) == len(self.written_features):
            return self.written_features
        if self.features:
            message = f"expected one entry for each feature, so {len(self.written_features)}, found {len(test.entries)}"
            advice = f"write entries for {self._feature_list()}, with `?` for anything, or name them: `<feature=value>`"
            self.problems.report("wrong-entry-count", test.span, message, advice)
        return [""] * len(test.entries)

    def _named_column(self, entry: ast.Entry, any_column: bool) -> str:
        if entry.feature is None:
            advice = "write `feature=value` here, or name no entry of this test"
            self.problems.report("mixed-test", entry.span, "this entry has no name, but others in its test do", advice)
            return ""
        name = entry.feature.text
        if name not in self.order and not any_column and self.features:
            near = nearest(name, self.features)
            advice = f"write {shown(near)}" if near else f"write one of {self._feature_list()}"
            message = f"{excerpt(entry.feature.spelling)} is not one of the features"
            self.problems.report("unknown-feature", entry.feature.span, message, f"{advice}, or add it to `features`")
        return name

    def _feature_list(self) -> str:
        listed = ", ".join(shown(feature) for feature in self.features[:_MAX_FEATURES_SHOWN])
        return listed + (", ..." if len(self.features) > _MAX_FEATURES_SHOWN else "")

    def _condition(self, column: str, entry: ast.Entry) -> model.Condition | None:
        if entry.choice is None:
            if entry.negated:
                advice = 'write the values to exclude, or `!="?"` for a question mark itself'
                self.problems.report(
                    "negated-wildcard", entry.span, "`?` stands for anything, so nothing passes `!=?`", advice
                )
            return None
        atoms = entry.choice.values if isinstance(entry.choice, ast.Set) else (entry.choice,)
        if not atoms:
            self.problems.report(
                "empty-set", entry.choice.span, "the set has no values", "list values, or write `?` for anything"
            )
        for atom in atoms:
            if not atom.text.strip():
                advice = "write a value; a missing one passes only `?` and `!=`"
                self.problems.report(
                    "empty-value", atom.span, "no event has an empty value, as that counts as missing", advice
                )
        return model.Condition(column, tuple(dict.fromkeys(atom.text.strip() for atom in atoms)), entry.negated)
