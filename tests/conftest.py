"""What makes the whole suite quicker. No test depends on any of it.

While pytest works forward through the tests, a second process works backward through those that
take no fixture. A test that has passed there is not run again. Any other is run here as usual, so
a failure has its usual report. If you choose some tests, there is no second process.
"""

import gc
import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor

CALLS = []  # the second process is a fork, so it has this list too
FUTURES = {}  # for each test that it was given


def pytest_configure(config):
    """Some hundred tests start a Python of their own. Let those compile each module only once."""
    folder = tempfile.TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = folder.name


def pytest_collection_finish(session):
    gc.freeze()  # the cycle collector need not walk pytest's own objects again and again
    gc.set_threshold(20_000)

    options = session.config.option
    is_whole_suite = not (options.file_or_dir or options.keyword or options.collectonly)
    if not is_whole_suite or not hasattr(os, "fork"):
        return
    tests = [test for test in reversed(session.items) if takes_no_fixture(test)]
    CALLS.extend((test.function, parameters_of(test)) for test in tests)

    pool = ProcessPoolExecutor(1, multiprocessing.get_context("fork"))
    session.config.add_cleanup(lambda: pool.shutdown(cancel_futures=True))
    for number, test in enumerate(tests):
        FUTURES[test] = pool.submit(call, number)


def parameters_of(test):
    return test.callspec.params if hasattr(test, "callspec") else {}


def takes_no_fixture(test):
    return set(test.fixturenames) <= parameters_of(test).keys()


def call(number):
    function, parameters = CALLS[number]
    function(**parameters)


def pytest_pyfunc_call(pyfuncitem):
    """True tells pytest that the test has run; None, that it is to run it."""
    future = FUTURES.get(pyfuncitem)
    if future is None or future.cancel() or future.exception() is not None:
        return None
    return True
