"""The public messages, and bytes to and from them."""
