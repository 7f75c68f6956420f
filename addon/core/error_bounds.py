"""Every margin for rounding, with its reason. float32 rounds by 2**-24, and float64 by 2**-53."""

# These decide answers.

# A back face counts as this much farther, as a share of its instance's largest coordinate, so that
# a front face in the same place wins: 16 roundings, to allow for a slanting view.
COINCIDENT = 2.0**-20
# But at most by this share of the way along the ray, so that a vast mesh hides no real gap.
COINCIDENT_LIMIT = 2.0**-16
# A point on a surface is off it by a few roundings of its own coordinates and the corners'.
ON_SURFACE = 2.0**-23
# Where those are all near zero, the rounding of the float64 hit that gave it is left.
ON_SURFACE_FLOOR = 2.0**-34
