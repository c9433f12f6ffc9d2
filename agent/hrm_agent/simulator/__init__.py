"""Seeded patients with every Chicago 3.0 diagnosis, as pressure fields."""

from hrm_agent.domain.notes import FAULTS, Fault
from hrm_agent.simulator.studies import (
    CASE_MIX,
    SimulatedRecording,
    SimulatedStudy,
    SimulatedSwallow,
    simulate_recording,
    simulate_study,
)

__all__ = [
    "CASE_MIX",
    "FAULTS",
    "Fault",
    "SimulatedRecording",
    "SimulatedStudy",
    "SimulatedSwallow",
    "simulate_recording",
    "simulate_study",
]
