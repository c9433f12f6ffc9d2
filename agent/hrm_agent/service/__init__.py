"""The agent's loop, its settings and its health."""
