"""The tools round the compiler: the command line, `check`, the page, and LLVM IR."""
