"""Task-level inference, resampling, multiplicity and planning."""
