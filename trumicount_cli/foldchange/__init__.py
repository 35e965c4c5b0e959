"""The count ratio model."""
