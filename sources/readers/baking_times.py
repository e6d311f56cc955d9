"""How long a recipe's instructions, in English, say to bake."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_UNITS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
_WORDS = {word: number for number, word in enumerate([*_UNITS.split(), "eighteen", "nineteen"], 1)}
_TENS = {"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90}
_NUMBER_WORD = re.compile(rf"\b(?:({'|'.join(_TENS)})(?:[- ]({'|'.join(list(_WORDS)[:9])}))?|({'|'.join(_WORDS)}))\b")
_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"[‐‑‒–—−~]", "-"),
        (r"\b(min|mins|hr|hrs|approx|deg|[fc])\.(?= [a-z\d(])(?! (?:bake|let|cool|remove|then|allow)\b)", r"\1"),
        (r"\bhalf (?:an )?hour\b", "30 minutes"),
        (r"\b(?:an|another) hour\b", lambda found: "another 1 hour" if "other" in found[0] else "1 hour"),
        (r"(?<=\d) hours? and a half\b|(?<=\d) and a half hours?\b", ".5 hours"),
        (r"(?<=\d) hours? and a quarter\b|(?<=\d) and a quarter hours?\b", ".25 hours"),
        (r"\bbetween (\d+(?: \w+)?) and\b", r"\1 to"),
        # A temperature must not be read as the start of a range, as in "at 350 - 30 minutes".
        (r"\bat [1-5]\d\d(?= ?(?:-|to|or) ?\d\d?\b)|\bgas(?: mark)? \d\b", "hot"),
    )
]
_FRACTION = re.compile(r"(?:(\d{1,2})(?:[ -]| and ))?(?<![\d/])(\d)/([1-9])(?!\d)")

_NUMBER = r"(?<![\d.])\d{1,3}(?:\.\d+)?"
_FILLER = r"[ -]?(?:more |additional |extra |further )?"
_HOURS, _MINUTES = r"(?:hours?|hrs?|h)(?![a-z])", r"(?:minutes?|mins?)\b"
_AMOUNT = (
    rf"(?:{_NUMBER}{_FILLER}{_HOURS}(?:,? ?(?:and |& |plus )?{_NUMBER}(?: ?(?:-|to) ?{_NUMBER})? ?{_MINUTES})?"
    rf"|{_NUMBER}{_FILLER}{_MINUTES})"
)
_TIME = re.compile(rf"(?:({_AMOUNT}|{_NUMBER}) ?(?:-|to|or|up to) ?(?:about )?)?({_AMOUNT})")

_BAKES = re.compile(
    r"(?<!no[ -])\bbakes?\b|\bbaked (?:for|in)\b|\bbaking (?:time|for)\b|\b(?:continue|finish|keep|resume) baking\b"
    r"|\b(?:in|into|to|of) (?:the |a |an |your )?(?:[\w°/-]+ ){0,3}(?<!dutch )(?<!microwave )oven\b"
)
_OTHER_WORK = re.compile(
    r"\b(?:cool|set aside|leave (?:it |them )?(?:for|to|in the (?:tin|pan)s?)|turn (?:it |them )?out|invert|unmou?ld"
    r"|chill|refrigerate|freeze|soak|beat|whisk|mix|simmer|boil|microwave|meanwhile|serve|fridge|refrigerator"
    r"|(?:rest|rise|sit|stand) (?:for|in|at|until|about|$)|remove(?! (?:the )?(?:foil|lid|cover))"
    r"|(?:pre)?heat (?:the |your )?oven|out of the oven|(?:before|ready to|while|as) (?:\w+ ){0,4}(?:bakes?|oven))\b"
)
_OVEN_OFF = re.compile(r"\b(?:turn|switch)\w* (?:the )?(?:oven |heat )?off\b")
_SAYS_HOW_LONG = re.compile(r"^\W*(?:about|around|approx\w*|cook\b.*)?\W*$|\b(?:takes?|took|done|ready)\b")
_A_CHECKPOINT = re.compile(r"\b(?:after|every|last|check\w*(?: \w+){0,4}) (?:about |around |the )?$")
_MORE = re.compile(r"\b(?:another|additional|further|extra) (?:about )?\d|\d[\w ]{0,9} (?:more|longer|additional)\b")
_GOES_ON = re.compile(
    r"\b(?:continue|(?:reduce|lower|decrease|increase|raise) (?:the )?(?:oven|heat|temp\w*|to)|turn .{0,30}down)\b"
    r"|\bthen (?:at \d|.{0,80}\bbake\b)"
)
_NEW_WORK = re.compile(r"\b(?:pour|fill|spoon|stir|combine|fold|spread)\b")
_OPTIONAL = re.compile(r"\b(?:if|may|might|could)\b|^\W*or\b")
_ALTERNATIVE = re.compile(
    r"^\W*(?:if|alternatively|note|tip|or|for .{0,30}\b(?:pans?|tins?|bundt|loaf))\b|\b(?:cupcakes|muffins|or bake)\b"
)
_VERBS = (_BAKES, _OTHER_WORK)
_SENTENCE_END = re.compile(r"[.!?] |\n")
_FARTHEST = 400
"""Characters between a time and the words that explain it."""
_DONE = re.compile(r"toothpick|skewer|tester|\bpick\b|springs?\b|springy|comes out|inserted")


@dataclass(frozen=True)
class _Stage:
    shortest: float
    longest: float
    words: str
    """What leads up to the time, and the few words after it."""
    adds_on: bool
    is_tested: bool


def baking_minutes(steps: Sequence[str]) -> tuple[float, float] | None:
    """The range of the main bake, with its stages added up.

    Where a recipe also toasts nuts, bakes a crust or offers another tin, the main bake is the first that is tested
    as a cake is, or else the longest.
    """
    bakes: list[list[_Stage]] = []
    for stage in _stages("\n".join(_OVEN_OFF.split(_plain(step))[0] for step in steps)):
        if not (bakes and stage.adds_on):
            bakes.append([stage])
        elif not _OPTIONAL.search(stage.words):
            bakes[-1].append(stage)
    bakes = [bake for bake in bakes if not _ALTERNATIVE.search(bake[0].words)] or bakes[:1]
    tested = [bake for bake in bakes if any(stage.is_tested for stage in bake)]
    ranges = [(sum(s.shortest for s in bake), sum(s.longest for s in bake)) for bake in tested[:1] or bakes]
    return max(ranges, key=lambda bounds: bounds[1], default=None)


def _stages(text: str) -> Iterator[_Stage]:
    """The times at which the last thing that the cook was told leaves the dish in the oven."""
    since, in_oven = 0, False
    for time in _TIME.finditer(text):
        lead_in = text[max(since, time.start() - _FARTHEST) : time.start()]
        clause = _SENTENCE_END.split(lead_in)[-1]
        # In "bake, turning after 20 minutes, until set, 40 minutes", the verb belongs to the second time.
        if _A_CHECKPOINT.search(clause) and not _SAYS_HOW_LONG.search(clause):
            continue
        baking, other = (max((word.end() for word in verbs.finditer(lead_in)), default=0) for verbs in _VERBS)
        undisturbed = in_oven and time.start() - since < _FARTHEST and not other and not _NEW_WORK.search(lead_in)
        after = text[time.end() : time.end() + _FARTHEST].partition("\n")[0]
        words = clause + time[0] + re.split(r"[,.;(]| (?:or|and|then|until) ", after[:40])[0]
        adds_on = bool(_MORE.search(words) or (undisturbed and _GOES_ON.search(lead_in)))
        told_to_bake = baking > other and bool(_BAKES.search(clause) or _SAYS_HOW_LONG.search(clause))
        since, in_oven = time.end(), told_to_bake or (undisturbed and adds_on)
        if in_oven and (bounds := _bounds(time)):
            yield _Stage(*bounds, words, adds_on, bool(_DONE.search(lead_in.rpartition("\n")[2] + after)))


def _plain(text: str) -> str:
    text = re.sub(r"(?<=\d)(?=[¼½¾⅓⅔])", " ", text)
    text = re.sub(r"[^\S\n]+", " ", unicodedata.normalize("NFKC", text).replace("⁄", "/").lower())
    text = _NUMBER_WORD.sub(lambda word: str(_TENS.get(word[1], 0) + _WORDS.get(word[2] or word[3], 0)), text)
    text = _FRACTION.sub(lambda parts: f"{int(parts[1] or 0) + int(parts[2]) / int(parts[3]):.4f}", text)
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)
    return text


def _bounds(time: re.Match[str]) -> tuple[float, float] | None:
    start, end = time.groups()
    shortest, longest = _minutes(end)
    if start and re.search("[a-z]", start):
        shortest = _minutes(start)[0]
    elif start:
        # "1 to 1.5 hours" counts hours, but "50 to 1 hour" starts in minutes.
        shortest = float(start) * (60 if re.search(_HOURS, end) and float(start) * 60 <= longest else 1)
    return (round(shortest, 1), round(longest, 1)) if 0 < shortest <= longest else None


def _minutes(amount: str) -> tuple[float, float]:
    """An amount may hold a range of its own: "1 hour 10-15 minutes"."""
    first, *minutes = map(float, re.findall(_NUMBER, amount))
    whole = first * (60 if re.search(rf"\d{_FILLER}{_HOURS}", amount) else 1)
    return whole + min(minutes, default=0), whole + max(minutes, default=0)
