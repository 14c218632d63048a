"""The `timeweaver` command: arguments and display."""
