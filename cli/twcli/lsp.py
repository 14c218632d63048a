"""`timeweaver lsp`: the language server."""

import argparse

from twcli.arguments import Subparsers


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "lsp",
        help="run the language server for an editor",
        description="Speak the Language Server Protocol on stdin and stdout: "
        "diagnostics, formatting, rules in plain English on hover, and completion of features.",
    )
    parser.add_argument("--stdio", action="store_true", help="changes nothing; some editors always pass it")


def run(arguments: argparse.Namespace) -> int:
    from twdsl.server import serve

    serve()
    return 0
