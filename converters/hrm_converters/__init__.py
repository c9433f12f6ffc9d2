"""Builds, quantizes and scores model bundles for hrm-agent."""
