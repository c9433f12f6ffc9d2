"""Reads one swallow as a study of its own."""

from hrm_agent.anatomy.survey import survey
from hrm_agent.anatomy.window import Window
from hrm_agent.measured import reader
from hrm_agent.study.entry import Entry
from hrm_agent.study.reader import Reader


def examine(swallow, moved_cm=None, bolus="wet"):
    window = Window(swallow, bolus)
    return reader.examine(window, survey([window])[0], moved_cm)


def read_swallow(swallow, bundle, moved_cm=None):
    """It skips the contract's limits, so that the readers can be tried past them."""
    both, entry = (
        Reader(bundle, lambda digest: swallow),
        Entry.model_construct(digest="", bolus="wet", sent_position="supine"),
    )
    return both.read(entry, both.survey([entry])[0], moved_cm or {})
