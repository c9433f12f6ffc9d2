"""The symptoms that a piece of text reports. One that is denied, or belongs to the history, is none."""

from collections.abc import Iterator, Sequence

from hrm_agent.domain.vocabulary import SYMPTOMS, Symptom


def named_symptoms(clauses: Sequence[list[str]]) -> frozenset[Symptom]:
    return frozenset(each for each in SYMPTOMS if any(each in clause for clause in clauses))


def felt_symptoms(clauses: Sequence[list[str]]) -> frozenset[Symptom]:
    """`clauses` are those of `Lexicon.symptom_clauses`."""
    return named_symptoms(list(_affirmed(clauses)))


def _affirmed(clauses: Sequence[list[str]]) -> Iterator[list[str]]:
    denying = past = False
    for clause, following in zip(clauses, [*clauses[1:], []], strict=False):
        # Both run on through a list, as in "no heartburn, chest pain or regurgitation".
        listing = set(clause) <= {*SYMPTOMS, "list"}
        past = "history" in clause or (past and listing)
        denying = denying and listing
        # The denial may also come last, as in "heartburn denied" and "heartburn: no".
        withdrawn = clause[-1] == "denial" or following in (["denial"], ["history"])
        if not (denying or past or withdrawn or "equipment" in clause):
            yield clause[: clause.index("denial")] if "denial" in clause else clause
        denying |= clause == ["denial"] or ("denial" in clause[:-1] and clause[-1] in SYMPTOMS)
