"""AST to text. Parsing the text gives the AST back."""

from collections import defaultdict
from typing import NamedTuple

from twdsl import ast

WIDTH = 100
_INDENT = "    "


class _Piece(NamedTuple):
    """The text of one of a statement's parts, and whether it starts a line once the statement is wrapped."""

    text: str
    starts_line: bool = False
    gap: str = " "
    indent: str = _INDENT


def format_document(document: ast.Document) -> str:
    """The text of a parsed ruleset, in the standard layout and with every comment."""
    lines = []
    for statement in document.statements:
        if statement.blank_before:
            lines.append("")
        lines += _statement_lines(statement)
    return "".join(f"{line}\n" for line in lines)


def format_pattern(pattern: ast.Pattern) -> str:
    """Spell a pattern on one line."""
    return " ".join([f"{pattern.duration.spelling}:", *(piece.text for piece in _pattern_pieces(pattern))])


def format_test(test: ast.Test) -> str:
    return f"<{(',' if test.positional else ', ').join(map(_entry, test.entries))}>"


def _entry(entry: ast.Entry) -> str:
    choice = "?" if entry.choice is None else _value(entry.choice)
    return choice if entry.feature is None else f"{entry.feature.spelling}{'!=' if entry.negated else '='}{choice}"


def _value(value: ast.Atom | ast.Set | ast.Test) -> str:
    if isinstance(value, ast.Set):
        return f"[{','.join(atom.spelling for atom in value.values)}]"
    return format_test(value) if isinstance(value, ast.Test) else value.spelling


def _member(member: ast.Member) -> str:
    return format_test(member.test) + ("" if member.count is None else f"{{{member.count.spelling}}}")


def _event(event: ast.Event) -> str:
    entity = "" if event.entity is None else f" on {event.entity.spelling}"
    return f"{event.offset.spelling} {_member(event.member)}{entity}{' fires' if event.fires else ''}"


def _pattern_pieces(pattern: ast.Pattern) -> list[_Piece]:
    pieces: list[_Piece] = []
    for group in pattern.groups:
        if group.absent is not None:
            pieces.append(_Piece(f"* !{format_test(group.absent)}", starts_line=True))
        link = "" if not pieces else ". " if group.adjacent else "* "
        for member in group.members:
            pieces.append(_Piece(f"{link}{_member(member)}", starts_line=link in {". ", "* "}))
            link = "| "
    for clause in pattern.unless:
        pieces.append(_Piece(f"unless {format_test(clause.test)} within {clause.within.spelling}", starts_line=True))
    return pieces


def _listed(texts: list[str], closer: str = "", first_gap: str = " ") -> list[_Piece]:
    return [
        _Piece(text + (closer if number == len(texts) else ","), gap=first_gap if number == 1 else " ")
        for number, text in enumerate(texts, start=1)
    ]


def _head_and_pieces(statement: ast.Statement) -> tuple[str, list[_Piece]]:
    match statement:
        case ast.Comment(text):
            return f"#{text}", []
        case ast.Setting(keyword, values):
            return keyword, _listed([_value(value) for value in values])
        case ast.Annotation(label, fields):
            texts = [f"{field.key.spelling}={_value(field.value)}" for field in fields]
            return f"@{label.spelling}{'(' if fields else ''}", _listed(texts, closer=")", first_gap="")
        case ast.Rule(label, pattern):
            return f"rule {label.spelling} = {pattern.duration.spelling}:", _pattern_pieces(pattern)
        case ast.RuleTest(label, rule, events):
            lines = [_Piece(_event(event), starts_line=True) for event in events]
            return f"test {label.spelling} for {rule.spelling} {{", [*lines, _Piece("}", starts_line=True, indent="")]
    raise TypeError(f"{statement!r} cannot be printed")


def _statement_lines(statement: ast.Statement) -> list[str]:
    head, pieces = _head_and_pieces(statement)
    comments = defaultdict(list)
    for comment in statement.inner_comments:
        comments[comment.before].append(comment)
    trailing = comments.pop(len(pieces), [])
    too_wide = len(head) + sum(len(piece.gap + piece.text) for piece in pieces) > WIDTH
    wrapped = too_wide or bool(comments) or isinstance(statement, ast.RuleTest)
    lines = [head]
    for index, piece in enumerate(pieces):
        for comment in comments[index]:
            if comment.own_line:
                lines.append(f"{_INDENT}#{comment.text}")
            else:
                lines[-1] += f"  #{comment.text}"
        overflows = index > 0 and len(lines[-1] + piece.gap + piece.text) > WIDTH
        if comments[index] or overflows or (wrapped and piece.starts_line):
            lines.append(piece.indent + piece.text)
        else:
            lines[-1] += piece.gap + piece.text
    lines[-1] += "".join(f"  #{comment.text}" for comment in trailing)
    return lines
