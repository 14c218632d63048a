import re
from functools import partial
from pathlib import Path
from unicodedata import normalize

from hypothesis import given, settings
from hypothesis import strategies as st

import twdsl
from twruntime import model
from twruntime.durations import MAX_DURATION

SAMPLE = """@bare time t entity a, "b#" features x, y target <z=1> @empty() warning 1s monitoring 2h
@figures(a=1, b=[c, "d\\""]) rule r = 1.5: <A, ?>{2} | <x!=[B, C]> . <?, ?> * !<y=D> * <x=E> unless <x=F> within 7d
rule s = 0: <x=G> @end(a=b)"""
TOKENS = re.findall(r'"(?:[^"\\]|\\.)*"|\d\.\d|\w+|!=|\S', SAMPLE)
EXAMPLES = [path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parents[2].glob("rulesets/*.tw"))]

awkward = st.sampled_from(["?", "rule", '"', "\\", "#", "a\nb", "a\rb", "a\u2028b", "<b>", "a\0", "\U000e0001", "."])
names = awkward | st.text(max_size=5).map(partial(normalize, "NFC"))
values = names.map(str.strip).filter(bool)
durations = st.integers(0, MAX_DURATION)


def tuples(elements, min_size=0, unique=False):
    return st.lists(elements, min_size=min_size, max_size=3, unique=unique).map(tuple)


annotations = st.dictionaries(names, st.dictionaries(names, names | tuples(names), max_size=2), max_size=2)


@st.composite
def rulesets(draw):
    features = draw(tuples(names, 1, unique=True))
    conditions = (
        st.builds(model.Condition, st.just(name), tuples(values, 1, True), st.booleans()) for name in features
    )
    tests = st.tuples(*(st.none() | each for each in conditions)).map(lambda test: tuple(filter(None, test)))
    members = tuples(st.builds(model.Member, tests, st.integers(1, 4)), 1)
    later = st.builds(model.Group, members, st.booleans()) | st.builds(model.Group, members, absent=tests)
    groups = st.builds(lambda first, rest: (model.Group(first), *rest), members, tuples(later))
    patterns = st.builds(model.Pattern, durations, groups, tuples(st.builds(model.Unless, tests, durations)))
    comments = tuples(st.sampled_from(["", "plain", "  indented", "# rule a = 1: <b>"]))
    rules = tuple(
        model.Rule(name, draw(patterns), draw(annotations), draw(comments)) for name in draw(tuples(names, unique=True))
    )
    return model.Ruleset(
        time=draw(names),
        features=features,
        entity=draw(tuples(names, unique=True)),
        target=draw(st.none() | tests),
        warning=draw(st.none() | st.integers(0, 999)),
        monitoring=draw(st.none() | st.integers(1_000, MAX_DURATION)),
        merge=draw(st.none() | durations),
        annotations=draw(annotations | st.just({"learned": {"seed": "1"}})),
        rules=rules,
    )


@settings(max_examples=60)
@given(rulesets(), tuples(names | st.just("\nrule injected = 1: <?>\ud800")))
def test_a_model_survives_print_and_parse(ruleset, header):
    text = twdsl.to_text(ruleset, header)
    assert twdsl.compile_text(text) == ruleset
    assert twdsl.parse(text) == twdsl.to_document(ruleset, header)
    for rule in ruleset.rules:
        pattern = twdsl.parse_pattern(twdsl.pattern_text(rule.pattern, ruleset.features))
        assert twdsl.compile_pattern(pattern, ruleset.features) == rule.pattern
    if ruleset.target is not None:
        assert twdsl.compile_test(twdsl.test_text(ruleset.target, ruleset.features), ruleset.features) == ruleset.target


@settings(max_examples=300)
@given(st.randoms(use_true_random=True), st.sampled_from([0.03, 0.2, 0.9]))
def test_layout_means_nothing_and_every_comment_survives(random, density):
    gaps = ["\n", "\n\n\n", " #c{} \n", '\n#c{} "\n', "#c{}\r\n\n"]
    text = "".join(
        token + "".join(random.choice(gaps).format(f"{index}_{n}") for n in range(2) if random.random() < density) + " "
        for index, token in enumerate(TOKENS)
    )
    document = twdsl.parse(text)
    printed = twdsl.format_document(document)
    assert twdsl.parse(printed) == document
    assert re.findall(r"#c\w+", printed) == re.findall(r"#c\w+", text)
    patterns = [[rule.pattern for rule in twdsl.compile_text(each).rules] for each in (printed, SAMPLE)]
    assert patterns[0] == patterns[1]


@st.composite
def damaged(draw):
    text = draw(st.sampled_from([SAMPLE, *EXAMPLES]))
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(text)))
        end = start + draw(st.sampled_from([0, 1, 5, 1_000]))
        text = text[:start] + draw(names | st.sampled_from(TOKENS)) + text[end:]
    return text


@settings(max_examples=500)
@given(damaged() | st.text(st.characters()) | st.lists(st.sampled_from([*TOKENS, "\n"])).map(" ".join))
def test_any_text_gives_an_ast_or_a_diagnostic(text):
    try:
        document = twdsl.parse(text)
        assert twdsl.parse(twdsl.format_document(document)) == document
        twdsl.compile_document(document)
    except twdsl.SourceError as error:
        assert re.match(r"<text>:\d+:\d+: error\[[a-z0-9-]+\]: .+\n.+\n.*\^\n.*help: .", str(error))
