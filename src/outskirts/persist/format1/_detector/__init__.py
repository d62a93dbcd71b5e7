"""The `Detector` of 0.1, frozen: it holds too few rows to refit. Change no constant here."""
