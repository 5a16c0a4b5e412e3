"""Pairing, exploring, reaching and the guard. Time is an argument; nothing here does I/O."""
