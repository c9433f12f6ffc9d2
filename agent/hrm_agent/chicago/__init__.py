"""The Chicago Classification: its thresholds, the swallow types and both decision trees."""
