"""The six core passes. `support` has the other needed ones, `optional` the optimizations."""
