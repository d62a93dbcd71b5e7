"""What each job shows in its report: one module each, with a function `sections`."""
