"""The machine: targets, opcodes, encodings, machine IR and its analyses."""
