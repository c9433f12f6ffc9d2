"""Seeded patients with every Chicago 3.0 diagnosis, as pressure fields."""

from hrm_agent.domain.notes import FAULTS, Fault
from hrm_agent.simulator.further import TEST_FAULTS, SimulatedTest
from hrm_agent.simulator.sitting import SimulatedSwallow
from hrm_agent.simulator.studies import (
    CASE_MIX,
    SimulatedRecording,
    SimulatedStudy,
    simulate_recording,
    simulate_study,
)

__all__ = [
    "CASE_MIX",
    "FAULTS",
    "TEST_FAULTS",
    "Fault",
    "SimulatedRecording",
    "SimulatedStudy",
    "SimulatedSwallow",
    "SimulatedTest",
    "simulate_recording",
    "simulate_study",
]
