"""`python -m outskirts`."""

from outskirts.cli import main

main()
