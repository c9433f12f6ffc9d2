"""The words that every part shares: pressures, the vocabulary, notes and findings."""
