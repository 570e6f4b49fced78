"""The page that `tinygcn explain` writes: Python gathers the facts, and page.js shows them."""
