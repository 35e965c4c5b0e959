"""What read counts look like, given the parameters."""
