"""What a fitted `SeriesDetector` holds."""
