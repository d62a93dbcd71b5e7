"""One module per command, which declares its options in a function of the same name."""
