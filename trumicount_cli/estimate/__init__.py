"""What the parameters are, given the read counts."""
