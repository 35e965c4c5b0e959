"""Reads to molecules, and molecules to a read-count table."""
