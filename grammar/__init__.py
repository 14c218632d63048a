"""The syntax of rulesets, installed as `twdsl.grammar`."""
