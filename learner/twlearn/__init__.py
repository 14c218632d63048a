"""Everything in Timeweaver that needs a table of events: scoring, measures and learning.

A function is named after its command, and its keyword arguments after that command's options. `rules` is a `.tw` file,
a `.twb` file or a loaded ruleset. `events` and `targets` are paths, globs or data frames.
"""

import lazy_loader

# The names are in __init__.pyi. Each is imported on first use, so that a command waits only for what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
