"""The optimizations. Leave any of them out and every result stays the same."""
