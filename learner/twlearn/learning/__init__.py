"""Everything that writes rules: `learn`, `improve`, `simplify` and `distill`."""
