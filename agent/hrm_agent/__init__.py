"""Reads high-resolution esophageal manometry. Research software, not a medical device."""
