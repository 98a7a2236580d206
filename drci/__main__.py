"""Runs the command line as `python -m drci`."""

from drci.cli import main

main()
