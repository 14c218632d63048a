"""From firings and targets to measures, and from measures to the figures in a ruleset."""
