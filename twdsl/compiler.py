"""AST to model, collecting every problem on the way."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import Any

from twdsl import ast
from twdsl.decompiler import spell
from twdsl.diagnostics import CompileError, Diagnostic, Span, excerpt
from twdsl.parser import parse, parse_test
from twruntime import model
from twruntime.durations import MAX_DURATION, format_duration, parse_duration
from twruntime.errors import InputError
from twruntime.validation import MAX_PATTERN_STATES, MAX_RULESET_STATES, count_states, validate

MAX_TEST_EVENTS = 1_000_000

_MAX_PROBLEMS = 1_000
_MAX_FEATURES_SHOWN = 12
_REQUIRED = {"time": "name the column of times, as in `time stamp`", "features": "name columns, as in `features a, b`"}


def compile_text(text: str, filename: str = "<text>") -> model.Ruleset:
    """Parse and compile a ruleset.

    >>> compile_text("time stamp  features code  rule twice = 2ms: <DOWN>{2}").rules[0].pattern.duration
    2000
    """
    return compile_document(parse(text, filename))


def compile_document(document: ast.Document) -> model.Ruleset:
    compiler = _Compiler(document.features)
    ruleset = compiler.ruleset(document)
    compiler.finish()
    validate(ruleset)
    return ruleset


def compile_pattern(pattern: ast.Pattern, features: Sequence[str]) -> model.Pattern:
    compiler = _Compiler(features)
    compiled = compiler.pattern(pattern)
    compiler.finish()
    return compiled


def compile_test(text: str, features: Sequence[str], filename: str = "<test>") -> model.Test:
    """Compile the test of a target, which in its named form may name any column."""
    compiler = _Compiler(features)
    compiled = compiler.test(parse_test(text, filename), any_column=True)
    compiler.finish()
    return compiled


class _Compiler:
    """After reporting a problem, each method goes on with a harmless stand-in, so one mistake is reported once."""

    def __init__(self, features: Sequence[str]) -> None:
        self.features = tuple(dict.fromkeys(features))
        self.written_features = tuple(features)
        self.order = {feature: index for index, feature in enumerate(self.features)}
        self.problems: list[Diagnostic] = []
        self.states = 0
        self.features_missing = False

    def report(self, name: str, span: Span, message: str, advice: str) -> None:
        self.problems.append(Diagnostic(name, message, span, advice))
        if len(self.problems) == _MAX_PROBLEMS:
            self.finish()

    def finish(self) -> None:
        if self.problems:
            raise CompileError(self.problems)

    def ruleset(self, document: ast.Document) -> model.Ruleset:
        self.features_missing = not self.features
        settings = self.settings(document)
        self.unique("rule", (rule.label for rule in document.rules), "give one of them another name")
        rules = tuple(self.rule(block) for block in document.blocks())
        self.rule_tests(document)
        return model.Ruleset(**settings, annotations=self.annotations(document.annotations), rules=rules)

    def settings(self, document: ast.Document) -> dict[str, Any]:
        after_rule = False
        for statement in document.statements:
            after_rule |= isinstance(statement, ast.Rule)
            if after_rule and isinstance(statement, ast.Setting):
                message = f"`{statement.keyword}` is set after a rule"
                self.report("setting-after-rule", statement.span, message, "move it above the first rule")
        keywords = (ast.Atom(each.keyword, each.keyword, span=each.span) for each in document.settings)
        self.unique("setting", keywords, "keep one of them")
        values = {setting.keyword: self.setting(setting) for setting in document.settings}
        for keyword, advice in _REQUIRED.items():
            if keyword not in values:
                start = Span(document.span.source, 1, 1, 1, 1)
                self.report("missing-setting", start, f"the ruleset has no `{keyword}` setting", advice)
        warning, monitoring = values.get("warning", 0), values.get("monitoring")
        if warning is not None and monitoring is not None and warning >= monitoring:
            span = [each.span for each in document.settings if each.keyword == "monitoring"][-1]
            message = f"the monitoring time is not above the warning time of {format_duration(warning)}"
            self.report("warning-not-below-monitoring", span, message, "raise `monitoring` or lower `warning`")
        return {"time": "", "features": (), **values}

    def setting(self, setting: ast.Setting) -> Any:
        first = setting.values[0]
        if isinstance(first, ast.Test):
            return self.test(first, any_column=True)
        if setting.keyword == "time":
            return first.text
        if setting.keyword in {"entity", "features"}:
            columns = [value for value in setting.values if isinstance(value, ast.Atom)]
            self.unique("feature" if setting.keyword == "features" else "column", columns, "name it once")
            return tuple(column.text for column in columns)
        return self.duration(first)

    def unique(self, kind: str, names: Iterable[ast.Atom], advice: str) -> None:
        seen: dict[str, ast.Atom] = {}
        for name in names:
            if name.text in seen:
                message = (
                    f"the {kind} {excerpt(name.spelling)} is named twice, first on line {seen[name.text].span.line}"
                )
                self.report(f"duplicate-{kind}", name.span, message, advice)
            seen.setdefault(name.text, name)

    def annotations(self, annotations: Sequence[ast.Annotation]) -> dict[str, model.Fields]:
        self.unique("annotation", (each.label for each in annotations), "put all the fields in one of them")
        for annotation in annotations:
            self.unique("key", (field.key for field in annotation.fields), "write several values as `key=[a,b]`")
        return {each.name: {field.key.text: field.content for field in each.fields} for each in annotations}

    def rule(self, block: ast.Block) -> model.Rule:
        states_before = self.states
        pattern = self.pattern(block.rule.pattern)
        if states_before <= MAX_RULESET_STATES < self.states:
            message = f"with this rule, the ruleset needs more than the limit of {MAX_RULESET_STATES:,} states"
            self.report("ruleset-too-large", block.rule.label.span, message, "split the ruleset, or lower its counts")
        comments = tuple(comment.text.removeprefix(" ") for comment in block.comments)
        return model.Rule(block.rule.name, pattern, self.annotations(block.annotations), comments)

    def rule_tests(self, document: ast.Document) -> None:
        """Tests are checked with the ruleset, but are no part of its model."""
        labels: dict[str, list[ast.Atom]] = {rule.name: [] for rule in document.rules}
        has_entities = any(setting.keyword == "entity" for setting in document.settings)
        total = 0
        for test in document.tests:
            if test.rule.text in labels:
                labels[test.rule.text].append(test.label)
            else:
                near = _nearest(test.rule.text, labels)
                advice = f"write {near}" if near else "name a rule of this file, or remove the test"
                self.report("unknown-rule", test.rule.span, f"there is no rule {excerpt(test.rule.spelling)}", advice)
            if not test.events:
                self.report("empty-test", test.label.span, "the test has no events", "add one, as in `0s <code=DOWN>`")
            before, total = total, total + self.events(test.events, has_entities)
            if before <= MAX_TEST_EVENTS < total:
                message = f"with this test, the tests have more than the limit of {MAX_TEST_EVENTS:,} events"
                self.report("tests-too-large", test.label.span, message, "lower their counts")
        for of_one_rule in labels.values():
            self.unique("test", of_one_rule, "give one of them another name")

    def events(self, events: Sequence[ast.Event], has_entities: bool) -> int:
        """Check the events of one test, and count them."""
        latest: dict[str | None, int] = {}
        for event in events:
            self.test(event.member.test)
            for entry in event.member.test.entries:
                if entry.negated or isinstance(entry.choice, ast.Set):
                    advice = "write `feature=value`, or leave the feature out if it is missing"
                    self.report("bad-event", entry.span, "an event has one value for each feature", advice)
            if event.entity and not has_entities:
                advice = "add an `entity` setting, or remove `on` and the name"
                self.report("no-entities", event.entity.span, "all events of this ruleset form one sequence", advice)
            entity = event.entity.text if event.entity else None
            if (offset := self.duration(event.offset)) is not None:
                if offset < latest.get(entity, 0):
                    message = f"this event is earlier than the one before it, at {format_duration(latest[entity])}"
                    advice = "count each time from the start of the test, and list an entity's events in order"
                    self.report("event-out-of-order", event.offset.span, message, advice)
                latest[entity] = offset
        return sum(self.count(event.member.count) for event in events)

    def pattern(self, pattern: ast.Pattern) -> model.Pattern:
        compiled = model.Pattern(
            self.duration(pattern.duration) or 0,
            tuple(self.group(group) for group in pattern.groups),
            tuple(model.Unless(self.test(each.test), self.duration(each.within) or 0) for each in pattern.unless),
        )
        states = count_states(compiled)
        if states > MAX_PATTERN_STATES:
            message = f"the pattern needs more than the limit of {MAX_PATTERN_STATES:,} states"
            advice = "lower its counts, or join fewer different tests with `|`"
            self.report("too-many-states", pattern.span, message, advice)
        else:
            self.states += states
        return compiled

    def group(self, group: ast.Group) -> model.Group:
        members = tuple(model.Member(self.test(member.test), self.count(member.count)) for member in group.members)
        return model.Group(members, group.adjacent, None if group.absent is None else self.test(group.absent))

    def count(self, count: ast.Atom | None) -> int:
        if count is None:
            return 1
        digits = count.text.lstrip("0")
        if not digits:
            advice = "write 1 or more; to ask that an event is absent, write `* !<...> *` or `unless`"
            self.report("zero-count", count.span, "a count of zero has no meaning", advice)
        elif len(digits) > len(str(MAX_PATTERN_STATES)) or int(digits) > MAX_PATTERN_STATES:
            self.report(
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
            self.report("duration-out-of-range", duration.span, "the duration is too long or too fine", advice)
            return None

    def test(self, test: ast.Test, any_column: bool = False) -> model.Test:
        if test.positional:
            columns = self.positional_columns(test)
        else:
            columns = [self.named_column(entry, any_column) for entry in test.entries]
            named = (entry.feature for entry in test.entries if entry.feature is not None)
            self.unique("feature", named, "name it once, with a set of values such as `[A,B]`")
        conditions = [self.condition(column, entry) for column, entry in zip(columns, test.entries, strict=True)]
        kept = (condition for condition in conditions if condition is not None)
        return tuple(sorted(kept, key=lambda each: (self.order.get(each.feature, len(self.order)), each.feature)))

    def positional_columns(self, test: ast.Test) -> Sequence[str]:
        if len(test.entries) == len(self.written_features):
            return self.written_features
        if not self.features_missing:
            message = f"expected one entry for each feature, so {len(self.written_features)}, found {len(test.entries)}"
            advice = f"write entries for {self.feature_list()}, with `?` for anything, or name them: `<feature=value>`"
            self.report("wrong-entry-count", test.span, message, advice)
        return [""] * len(test.entries)

    def named_column(self, entry: ast.Entry, any_column: bool) -> str:
        if entry.feature is None:
            advice = "write `feature=value` here, or name no entry of this test"
            self.report("mixed-test", entry.span, "this entry has no name, but others in its test do", advice)
            return ""
        name = entry.feature.text
        if name not in self.order and not any_column and not self.features_missing:
            near = _nearest(name, self.features)
            advice = f"write {near}" if near else f"write one of {self.feature_list()}"
            message = f"{excerpt(entry.feature.spelling)} is not one of the features"
            self.report("unknown-feature", entry.feature.span, message, f"{advice}, or add it to `features`")
        return name

    def feature_list(self) -> str:
        shown = ", ".join(excerpt(spell(feature).spelling) for feature in self.features[:_MAX_FEATURES_SHOWN])
        return shown + (", ..." if len(self.features) > _MAX_FEATURES_SHOWN else "")

    def condition(self, column: str, entry: ast.Entry) -> model.Condition | None:
        if entry.choice is None:
            if entry.negated:
                advice = 'write the values to exclude, or `!="?"` for a question mark itself'
                self.report("negated-wildcard", entry.span, "`?` stands for anything, so nothing passes `!=?`", advice)
            return None
        atoms = entry.choice.values if isinstance(entry.choice, ast.Set) else (entry.choice,)
        if not atoms:
            self.report(
                "empty-set", entry.choice.span, "the set has no values", "list values, or write `?` for anything"
            )
        for atom in atoms:
            if not atom.text.strip():
                advice = "write a value; a missing one passes only `?` and `!=`"
                self.report("empty-value", atom.span, "no event has an empty value, as that counts as missing", advice)
        return model.Condition(column, tuple(dict.fromkeys(atom.text.strip() for atom in atoms)), entry.negated)


def _nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that is spelled most like this one, set off for a message."""
    folded = {each.casefold()[:100]: each for each in islice(known, 1_000)}
    near = get_close_matches(name.casefold()[:100], folded, n=1)
    return excerpt(spell(folded[near[0]]).spelling) if near else None
