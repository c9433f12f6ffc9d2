"""The connection to an MQTT broker, for the agent and for consoles."""
