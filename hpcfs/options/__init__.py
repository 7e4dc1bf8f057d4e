"""Each option's name, type, default and help, declared once.

The same dataclasses serve the command line, job files, the reference page, the estimators and
the algorithms. Nothing here imports NumPy, so that `--help` is quick.
"""
