"""The console's side of the contract, for `simulate`, `demo` and `replay`."""
