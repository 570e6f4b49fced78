"""The rows of the opcode table. gcn/opcodes.py puts them together."""
