"""How a line becomes an event. Bulk readers apply these same rules."""
