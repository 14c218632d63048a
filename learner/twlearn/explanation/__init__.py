"""Why a rule fired, and why a target was missed."""
