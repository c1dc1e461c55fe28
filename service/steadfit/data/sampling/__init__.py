"""A sample, read as its design, its calibration and its domains."""
