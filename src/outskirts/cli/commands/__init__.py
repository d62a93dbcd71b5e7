"""One module per command, named after it, with a function `run`. Import jobs inside `run`."""
