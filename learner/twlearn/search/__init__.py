"""The search for patterns, and their order in a rule list."""
