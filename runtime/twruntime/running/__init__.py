"""What lies under `twrun`: its inputs, its run loop, its output and its saved state."""
