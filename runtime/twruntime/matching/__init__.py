"""From patterns to steps, and the one kernel that runs them, plain or compiled."""
