"""File in, result out: what each command does, callable from Python."""
