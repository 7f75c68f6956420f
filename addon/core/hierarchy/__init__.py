"""The search for batches: a tree for each mesh under a tree of instances, compiled by Numba.

Start at `batches`. `layout` describes a tree, and `forest` keeps those of a world.

- Making trees: `meshes`, `refining` and `trees` drive the kernels in `fitting`, `placement`,
  `slicing` and `growing`, which has `splitting` and `boxes`.
- Images: `tiles`, with `footprints` and `blocks`.
- Scattered rays: `streams`, with `flights`, `probes` and `candidates`.
- Under all of them: `lanes`, `spans`, `arguments`, `compiler` and `threads`.
"""
