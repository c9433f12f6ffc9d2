"""Scores the further tests on whole simulated studies, as the agent reads them."""

from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import click
import numpy as np

from hrm_agent.analysis import study_of
from hrm_agent.chicago import thresholds
from hrm_agent.chicago.criteria import USUAL_TESTS, Criteria
from hrm_agent.chicago.further import junction_type
from hrm_agent.contract.wire import receive
from hrm_agent.learned.bundle import Bundle
from hrm_agent.recordings.file_study import FileStudy
from hrm_agent.simulator import SimulatedStudy, SimulatedTest, simulate_study
from hrm_agent.simulator.catheter import draw_spacing

# A case is clear of a threshold if its true value lies this far from it.
CLEAR_CM, CLEAR_MMHG, CLEAR_SHARE = 0.5, 3, 0.2
_bundle = cache(Bundle.load)


def score(seed: int) -> dict[str, list[bool]]:
    """For each measure, whether it was right in each case of this study."""
    simulated = simulate_study(
        seed,
        catheter_cm=draw_spacing(np.random.default_rng(seed)),
        sample_rate_hz=20,
        tests=(*USUAL_TESTS, "leg_raise"),
        impedance=True,
    )
    messages = [
        receive("S", str(number), each.swallow, each.position, each.bolus)
        for number, each in enumerate(simulated.events)
    ]
    study = study_of(FileStudy("S", Criteria("medtronic"), [*messages], {}), _bundle())
    assert study.diagnosis
    junction, support = study.diagnosis.junction, study.diagnosis.support
    right: defaultdict[str, list[bool]] = defaultdict(list)
    truths = defaultdict(list)
    for event, entry in zip(simulated.events, study.entries.values(), strict=True):
        if isinstance(event, SimulatedTest):
            truths[event.bolus].append(event.truth)
            right["Well-done test accepted"].append(entry.supports)
            if event.bolus in ("mrs", "rdc"):
                counted = getattr(entry.reading.test, "swallows", None)
                right[f"Swallows counted, {event.bolus}"].append(counted == event.truth["swallows"])
        elif entry.counted and entry.reading.measured:
            right["Bolus clearance"].append(entry.reading.measured.bolus_cleared == event.truth.bolus_cleared)

    (rest, *_), (drink,), (leg,) = truths["rest"], truths["rdc"], truths["leg_raise"]
    error = (junction.contractile_integral_mmhg_cm or 0) / rest["contractile_integral_mmhg_cm"] - 1
    right["Contractile integral within 10%"].append(abs(error) <= 0.1)
    if _clear(rest["hernia_cm"], CLEAR_CM, thresholds.HERNIA_CM, thresholds.LARGE_HERNIA_CM):
        right["Junction type"].append(junction.type == junction_type(rest["hernia_cm"]))
    if 1.25 <= rest["hernia_cm"] <= 1.75:
        right["Junction type, at 1.25 to 1.75 cm"].append(junction.type == 2)
    best, needed = max(each["dci_after"] for each in truths["mrs"]), _reserve_dci(simulated)
    if _clear(best, CLEAR_SHARE * needed, needed):
        right["Reserve"].append(support.reserve == (best > needed))
    limits = (thresholds.DRINK_IRP_MMHG["medtronic"], thresholds.DRINK_PRESSURIZED_MMHG)
    over_mmhg = max(drink["irp_mmhg"] - limits[0], drink["pressurized_mmhg"] - limits[1])
    if _clear(over_mmhg, CLEAR_MMHG, 0):
        right["Drink obstructed"].append(support.rdc_obstructed == (over_mmhg > 0))
    if _clear(rise_mmhg := leg["esophageal_rise_mmhg"], CLEAR_MMHG, thresholds.LEG_RAISE_MMHG):
        right["Leg raise positive"].append(
            support.leg_raise_positive == (rise_mmhg > thresholds.LEG_RAISE_MMHG)
        )
    return right


def _clear(value: float, by: float, *limits: float) -> bool:
    return all(abs(value - limit) >= by for limit in limits)


def _reserve_dci(study: SimulatedStudy) -> float:
    """The DCI that a run must be followed by."""
    dcis = [each.truth.dci for each in study.swallows if each.position == "supine"]
    return max(float(np.mean(dcis)), thresholds.FAILED_DCI)


@click.command()
@click.option("--studies", default=600, show_default=True)
@click.option("--seed", default=800_000, show_default=True)
@click.option("--verbose", is_flag=True, help="List the seeds that went wrong.")
def main(studies: int, seed: int, verbose: bool) -> None:
    seeds = range(seed, seed + studies)
    with ProcessPoolExecutor() as pool:
        scores = dict(zip(seeds, pool.map(score, seeds), strict=True))
    for name in sorted({name for each in scores.values() for name in each}):
        cases = [right for each in scores.values() for right in each.get(name, ())]
        click.echo(f"{name}: {np.mean(cases):.3f} of {len(cases)}")
        if verbose:
            click.echo(f"  {[seed for seed, each in scores.items() if not all(each.get(name, ()))][:30]}")


if __name__ == "__main__":
    main()
