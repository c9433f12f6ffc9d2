"""Measures an event whose time zero and landmarks are known, and says whether it can count."""
