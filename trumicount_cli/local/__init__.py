"""Reads without UMIs to the number of fragments at each position."""
