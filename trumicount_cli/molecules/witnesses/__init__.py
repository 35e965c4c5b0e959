"""What the labels say about phantoms. docs/witnesses.md has the method."""
