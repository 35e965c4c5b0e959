"""Figures, and the HTML or PDF page that holds them."""
