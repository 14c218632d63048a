"""From a ruleset and a table of events to firings."""
