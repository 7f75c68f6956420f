"""The search for batches: a tree for each mesh under a tree of instances, compiled by Numba.

Start at `batches`. `forest` keeps the trees, which `layout` describes. `tiles` walks them for
images and `streams` for scattered rays. `lanes` and `spans` are the kernels' vocabulary.
"""
