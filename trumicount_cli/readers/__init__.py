"""Delimited text, and the tables and lists that are read from it."""
