"""The words that the generated probes are made of."""

from lmbench.text import Words


def words(text: str) -> Words:
    return tuple(text.split())


THINGS = words(
    "key door table book chair lamp window picture basket bottle "
    "cabinet carpet ladder mirror pillow candle"
)
"""Nouns whose plural adds an s."""
ADJECTIVES = words("old new small large red green heavy dusty broken plain dark clean")
PREPOSITIONS = words("near beside behind under above by")
NAMES = words(
    "anna ben clara david emma frank grace henry irene jack karen leo "
    "maria nick olivia peter rose sam tina victor wendy adam lucy tom"
)
PEOPLE = words("boy girl guard pilot teacher doctor farmer student baker singer nurse judge")
TRAITS = words("young old tall tired happy quiet busy friendly")
KIN = (
    words("king queen kings queens"),
    words("prince princess princes princesses"),
    words("actor actress actors actresses"),
    words("father mother fathers mothers"),
    words("son daughter sons daughters"),
    words("brother sister brothers sisters"),
    words("boy girl boys girls"),
    words("husband wife husbands wives"),
)
"""Nouns whose gender is lexical: masculine, feminine, and the plural of each."""
OBJECTS = words(
    "cat dog pen cup hat map box bed car bag egg fan "
    "jar key leg net oak pig rug sun toy van web bus"
)


def inflect(noun: str, plural: bool) -> str:
    return f"{noun}s" if plural else noun
