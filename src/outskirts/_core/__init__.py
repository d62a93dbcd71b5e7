"""Validation, errors, threads, progress, calibration, schemas and the kernel decorator."""
