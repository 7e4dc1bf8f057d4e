"""`python -m hpcfs`."""

from hpcfs.cli import main

main()
