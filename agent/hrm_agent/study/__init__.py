"""Swallows and corrections in, results and a diagnosis out. Nothing here needs a store or a broker."""
