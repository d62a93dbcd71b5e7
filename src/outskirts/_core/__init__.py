"""Validation, errors, threads, progress, thresholds and the kernel decorator."""
