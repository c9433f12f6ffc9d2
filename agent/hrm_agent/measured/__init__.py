"""The measured reader: the Chicago Classification, applied to the pressures."""
