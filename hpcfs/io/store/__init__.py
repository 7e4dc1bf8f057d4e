"""The files that hpcfs writes, and their schema."""
