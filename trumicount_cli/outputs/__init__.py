"""Outputs that appear whole or not at all, whatever is written to them."""
