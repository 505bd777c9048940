"""Parsers that answer each probe from its words alone. They share no code with the generators."""

import re


def agreement(context):
    """The subject is the last word of the first noun phrase outside the opening."""
    clause = " ".join(context).split(" , ")[-1]
    stops = "near|beside|behind|under|above|by|that|right|here|there|outside|upstairs"
    subject = re.match(rf"the (.*?)(?: (?:{stops})\b|$)", clause)[1].split()[-1]
    return {"are" if subject.endswith("s") else "is"}


def copying(context):
    source, copy = re.fullmatch(r"\w+ said (.*) \. \w+ repeated(.*)", " ".join(context)).groups()
    return {source.split()[len(copy.split())]}


STEMS = [
    "sip|drink|pour|brew|gulp|spill|stir|slurp",
    "read|writ|edit|transl|recit|quot|revis|memor",
    "wear|iron|sew|knit|button|hem|darn|fold",
    "driv|park|steer|tow|revers|refuel|board|revv",
]
KINDS = [
    "tea coffee juice milk beer wine cider lemonade",
    "poem letter novel essay story report article speech",
    "shirt coat dress jacket sweater skirt blouse cardigan",
    "car bus truck van taxi jeep tractor limousine",
]


def combinations(context):
    [kind] = (n for n, stems in enumerate(STEMS) if re.match(stems, context[-2]))
    return set(KINDS[kind].split())


def nested_agreement(context):
    """Subjects go on a stack, and each verb takes one off."""
    subjects, _, verbs = re.split(
        r" (?=(like|see|help|know|follow|admire)s?\b)|$", " ".join(context), maxsplit=1
    )
    stack = subjects.split(" that ")
    plural = stack[-1 - len(verbs.split())].endswith("s")
    stems = ["like", "see", "help", "know", "follow", "admire", "run", "sleep", "smile", "wait"]
    return {stem if plural else f"{stem}s" for stem in stems}


def anaphora(context):
    clause = " ".join(context[:-1]).split(" that ")[-1]
    antecedent = re.split(" (?:near|beside|behind|under|above|by) ", clause)[0].split()[-1]
    if re.search("[^s]s$", antecedent):
        return {"themselves"}
    feminine = re.search("ess$|queen|mother|daughter|sister|girl|wife", antecedent)
    return {"herself" if feminine else "himself"}


def recall(context):
    facts = dict(re.findall(r"(\w+) has the (\w+) \.", " ".join(context).split(" so ")[0]))
    return {facts[context[-3]]}
