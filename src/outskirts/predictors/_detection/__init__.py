"""The parts of a fitted `Detector`. Their evidence shares a scale: 0 is typical, 1 is the cut."""
