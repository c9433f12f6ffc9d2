"""Scores the search for swallows on unmarked simulated recordings with coughs and belches."""

import click
import numpy as np

from hrm_agent.recordings.cutting import find_marks
from hrm_agent.simulator import simulate_recording
from hrm_agent.simulator.catheter import draw_spacing

TOLERANCE_S = 1


@click.command()
@click.option("--recordings", default=100, show_default=True)
@click.option("--seed", default=700_000, show_default=True)
@click.option("--verbose", is_flag=True, help="List each miss and each false swallow.")
def main(recordings: int, seed: int, verbose: bool) -> None:
    swallows = marks = missed = false = 0
    for each in range(seed, seed + recordings):
        catheter_cm = draw_spacing(np.random.default_rng(each))
        simulated = simulate_recording(each, catheter_cm=catheter_cm, sample_rate_hz=20, disturbances=True)
        true_s = np.array(simulated.onsets_s)
        found_s = np.array([mark.at_s for mark in find_marks(simulated.recording)])
        near = np.abs(true_s[:, None] - found_s) <= TOLERANCE_S
        missed_s, false_s = true_s[~near.any(axis=1)], found_s[~near.any(axis=0)]
        swallows, marks = swallows + len(true_s), marks + len(found_s)
        missed, false = missed + len(missed_s), false + len(false_s)
        if verbose and len(missed_s) + len(false_s):
            click.echo(f"seed {each}: missed {missed_s.round(1)}, false {false_s.round(1)}")
    click.echo(f"Found within {TOLERANCE_S} s: {1 - missed / swallows:.1%} of {swallows} swallows")
    click.echo(f"False: {false / marks:.1%} of {marks} found")


if __name__ == "__main__":
    main()
