"""The benchmark: `catalogue` lists what is measured, and `groups` holds the measurements."""
