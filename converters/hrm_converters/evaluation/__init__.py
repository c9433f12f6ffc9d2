"""Scores a bundle, and the measured reader beside it."""
