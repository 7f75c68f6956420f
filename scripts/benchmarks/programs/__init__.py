"""Programs that a row runs in a process of their own."""
