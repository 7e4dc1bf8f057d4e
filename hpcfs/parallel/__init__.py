"""Ranks, row blocks and exchanges. The only package that imports mpi4py."""
