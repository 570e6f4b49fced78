"""The tools round the compiler. It knows nothing of them.

the command line    cli.py, and a file for each command in commands/
choosing passes     settings.py, choosing.py, ordering.py, catalog.py
running them        driver.py, guard.py, linking.py
printed stages      stages.py, stage_marks.py
running a launch    running.py
`check`             checker.py, comparing.py, claims.py, score.py, and the three verify_ files
the page            explain/
LLVM IR             llvm_ir.py
"""
