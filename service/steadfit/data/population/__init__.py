"""The unsampled part of a finite population, from any of its forms, checked against the sample."""
