"""Building and refitting BVHs."""
