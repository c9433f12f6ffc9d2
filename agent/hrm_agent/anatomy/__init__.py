"""Finds things in the pressures: the swallows, the catheter's place and the landmarks."""
