"""The shortcuts of the probes in which a word agrees with one of several nouns."""

from collections.abc import Mapping

from lmbench.kinds import Rule
from lmbench.probes import majority
from lmbench.text import Words


def noun_rules(forms: Mapping[str, int]) -> dict[str, Rule]:
    """Agree with the last noun, the first, or most. `forms` gives each noun's candidate."""

    def votes(context: Words, candidates: Words) -> list[str]:
        return [candidates[forms[word]] for word in context if word in forms]

    return {
        "last noun": lambda context, candidates: votes(context, candidates)[-1],
        "first noun": lambda context, candidates: votes(context, candidates)[0],
        "majority": lambda context, candidates: majority(votes(context, candidates)),
    }
