"""Reads to molecules: merging, strand pairs and tallies."""
