"""Deals patients into the three splits, so that no model is scored on a patient that it has learned from."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from hrm_agent.errors import HrmError
from hrm_agent.learned.manifest import Training
from hrm_agent.learned.picture import Picture

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)

_SHARES = np.array([0.7, 0.15, 0.15])
_DEALT = "splits.json"
LEARNED_FROM = "learned_from"
"""The detail of a bundle that holds the marks of the lab's studies that it has learned from."""


def mark_of(picture: Picture) -> str:
    """Knows a study again by its first swallow, and tells nothing of it to anyone who lacks the recording."""
    return hashlib.sha256(picture.tobytes()).hexdigest()[:10]


def learned_from(training: Training) -> set[str]:
    return set(str(training.details.get(LEARNED_FROM, "")).split())


class Splitter:
    """A lab's patient keeps the split of the earlier run, known again by code or by a swallow."""

    def __init__(self, earlier: Path | None) -> None:
        file = earlier and earlier / _DEALT
        self._dealt: dict[str, int] = json.loads(file.read_text()) if file and file.exists() else {}
        self._numbers: dict[tuple[bool, str], int] = {}
        self._digests: defaultdict[int, set[str]] = defaultdict(set)

    def add(self, patient: str, simulated: bool, pictures: Iterable[Picture]) -> int:
        """Returns the patient's number."""
        number = self._numbers.setdefault((simulated, patient), len(self._numbers))
        if not simulated:
            signs = (patient.encode(), *(picture.tobytes() for picture in pictures))
            self._digests[number].update(hashlib.sha256(sign).hexdigest() for sign in signs)
        return number

    def deal(self, studies: NDArray[Any], seed: int, folder: Path) -> NDArray[np.int8]:
        """70/15/15, stratified: in order of diagnosis, each new patient goes to the split furthest behind."""
        patients = studies[np.unique(studies["patient"], return_index=True)[1]]
        splits = np.full(len(patients), -1, np.int8)
        for number, digests in self._digests.items():
            splits[number] = min((self._dealt[each] for each in digests & self._dealt.keys()), default=-1)
        shuffled = np.random.default_rng(seed).random(len(patients))
        piles = np.zeros((2, len(SPLITS)))
        for number in np.lexsort((shuffled, patients["label"], splits < 0)):
            pile = piles[int(patients["simulated"][number])]
            if splits[number] < 0:
                splits[number] = (_SHARES * (pile.sum() + 1) - pile).argmax()
            pile[splits[number]] += 1
        if self._digests and not piles[0].all():
            raise HrmError(
                f"Patients keep their split from the run of --start, which leaves none for "
                f"{SPLITS[piles[0].argmin()]}. Add patients, or start from the shipped weights."
            )
        own = {each: int(splits[number]) for number, digests in self._digests.items() for each in digests}
        (folder / _DEALT).write_text(json.dumps(self._dealt | own))
        return np.asarray(splits[studies["patient"]])
