"""The passes, besides the core ones, that every compilation needs."""
