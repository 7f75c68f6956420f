"""SIMD, pointers, threads and a cache for Numba. No ray tracing."""
