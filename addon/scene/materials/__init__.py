"""Where a material can be seen through: its nodes as a program, run at the hits."""
