"""Three ways to run a program. Each list is in reading order.

The interpreter runs the IR, and defines what a program means:
    interpreter.py, frames.py, block_order.py, operations.py, arrays.py, undef.py

The simulator runs assembly, and every machine stage before it:
    simulator.py, state.py, dispatch.py, decode.py, execute.py, access.py, memory.py
    waits.py and verify_code.py check what the hardware does not; reader.py reads a listing
    indexing.py and modifiers.py are mostly for LLVM's code
    trace.py and value_types.py record what a wave does, for `--trace`

The cycle model replays what the simulator's waves issued against a clock:
    costs.py, timing.py, timeline.py

launches.py has what goes into a launch and what comes out, for all three.
"""
