"""The agent for one procedure room: all of its input and output."""
