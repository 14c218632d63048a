"""What lies under `Stream`: the reordering loop, its memory, and snapshots of it."""
