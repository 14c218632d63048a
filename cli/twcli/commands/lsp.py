"""Run the language server for an editor.

Speak the Language Server Protocol on stdin and stdout: diagnostics, formatting, rules in plain English on hover, and
completion of features.
"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="changes nothing; some editors always pass it")


def run(arguments: argparse.Namespace) -> int:
    from twdsl.server import serve

    serve()
    return 0
