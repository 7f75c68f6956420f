"""One module for each group. Each function named in the catalogue gets a process of its own."""
