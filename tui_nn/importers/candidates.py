"""Selection among candidate interpretations of a file, by the scores of their rules.

A weak rule scores about 1, a strong one 3, and an explicit option 10.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from tui_nn.errors import AmbiguousFormatError, UserError
from tui_nn.formats.load_result import LoadResult
from tui_nn.formats.read_options import make_ambiguity_error

# The lead needed to select a candidate. A higher margin means more questions and fewer misreadings.
MIN_SCORE_MARGIN = 2.0
_QUESTIONS = {
    "column": "Several columns could be the target.",
    "label": "The rows do not show where their label is.",
}
_KIND_PURPOSES = {
    "patterns": "to recognise",
    "series": "to forecast from its own past",
    "table": "to predict one column from the others",
}


@dataclass(frozen=True)
class Candidate:
    load_data: Callable[[], LoadResult]
    rule_scores: dict[str, float]  # By rule description; negative scores count against it
    required_options: dict[str, str]  # The read options that select it, as command-line values
    description: str  # Its label in an ambiguity error

    @property
    def score(self) -> float:
        return sum(self.rule_scores.values())


def score_rules(rules: Mapping[str, tuple[float, object]]) -> dict[str, float]:
    """Return the weights of the `rules` that apply. Each is a (weight, condition) pair."""
    return {description: weight for description, (weight, applies) in rules.items() if applies}


def select_candidate(candidates: Sequence[Candidate], no_match_error: UserError) -> LoadResult:
    """Load the best of `candidates`, or raise `no_match_error` if there are none.

    Raise AmbiguousFormatError if candidates within MIN_SCORE_MARGIN need different options.
    """
    ranked = sorted(candidates, key=lambda candidate: -candidate.score)
    if not ranked:
        raise no_match_error
    close_candidates = [
        candidate for candidate in ranked if ranked[0].score - candidate.score < MIN_SCORE_MARGIN
    ]
    for option in ranked[0].required_options:
        best_by_value: dict[str, Candidate] = {}
        for close_candidate in (
            candidate for candidate in close_candidates if option in candidate.required_options
        ):
            best_by_value.setdefault(close_candidate.required_options[option], close_candidate)
        if len(best_by_value) > 1:
            raise _make_selection_error(option, best_by_value)
    return ranked[0].load_data()


def _make_selection_error(option: str, candidates: dict[str, Candidate]) -> AmbiguousFormatError:
    """Return an ambiguity error that lists the supporting rules for each value of `option`."""
    description_counts = Counter(candidate.description for candidate in candidates.values())
    choices, reasons = {}, []
    for value, candidate in candidates.items():
        name = f"{option} {value}" if option == "column" else candidate.description
        is_unique = description_counts[candidate.description] == 1
        choices[value] = (
            candidate.description if is_unique else f"{candidate.description} ({option} {value})"
        )
        if option == "kind":
            choices[value] += f", {_KIND_PURPOSES[value]}"
        if supporting_rules := [
            rule for rule, weight in candidate.rule_scores.items() if weight > 0
        ]:
            reasons.append(f"For {name}: {'; '.join(supporting_rules)}.")
    question = _QUESTIONS.get(option, "This file can be read in several ways.")
    return make_ambiguity_error(" ".join([question, *reasons[:3]]), option, choices)
