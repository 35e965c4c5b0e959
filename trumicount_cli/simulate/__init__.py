"""Data with a known answer. It shares no code with `model`, so that it is a witness for it."""
