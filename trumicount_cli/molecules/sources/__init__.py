"""A reader for each source of molecules."""
