"""Named, mixed columns to a numeric matrix, and back to names and units."""
