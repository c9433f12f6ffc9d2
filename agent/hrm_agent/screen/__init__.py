"""The procedure screen, the list of studies and the report."""
