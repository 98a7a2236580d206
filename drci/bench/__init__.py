"""Timing two versions of the code against each other, and judging the timings."""
