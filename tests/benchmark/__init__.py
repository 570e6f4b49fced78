"""The benchmark. tinygcn/figures.md has its method and its latest results."""
