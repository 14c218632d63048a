"""A module for each command. Its `add_arguments` fills a parser, and its `run` returns the exit status.

The first line of a module's docstring is its entry in the list of commands, and the rest opens its help.
"""
