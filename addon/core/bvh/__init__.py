"""A two-level BVH8, compiled by Numba. Start at `backend`; `node` has the layout."""
