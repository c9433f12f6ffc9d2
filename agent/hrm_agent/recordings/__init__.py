"""A lab's exports: reading and writing them, and finding their swallows."""
