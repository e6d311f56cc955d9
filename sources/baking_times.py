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
    r"\bbakes?\b(?! ?-)|\bbaked (?:for|in)\b|\b(?:continue|finish|keep|resume) (?:baking|cooking)\b|\bbaking (?:time|for)\b"
    r"|\b(?:in|into|to|of) (?:the |a |an |your )?(?:[\w°/-]+ ){0,3}oven\b"
)
_NOT_YET_BAKING = re.compile(
    r"\b(?:before|ready to|while|as|until|no|out of|from) (?:\w+ ){0,3}(?:bakes?|oven)\b|\b(?:dutch|microwave) oven\b"
)
_OTHER_WORK = re.compile(
    r"\b(?:cool|chill|refrigerate|freeze|rest|stand|sit|rise|soak|remove|take (?:it |them )?out|turn (?:the oven )?off"
    r"|(?:pre)?heat (?:the |your )?oven|beat|whisk|mix|simmer|boil|microwave|meanwhile|serve|fridge|refrigerator)\b"
)
_A_CHECKPOINT = re.compile(r"\b(?:after|every|last|first|check\w*(?: \w+){0,4}) (?:about |around |the )?$")
_GOES_ON = re.compile(
    r"\b(?:another|additional|further|extra|continue|reduc\w+|lower\w*|decrease|increase)\b|\bturn\b.{0,30}\bdown\b"
    r"|\d (?:\w+ )?(?:more|longer)\b"
)
_OPTIONAL = re.compile(r"\b(?:if|or|may|might|could)\b")
_ALTERNATIVE = re.compile(r"^\W*(?:if|alternatively|note|tip|or|to make cupcakes)\b|\bcupcakes\b|\bmuffins\b")
_DONE = re.compile(r"toothpick|skewer|tester|\bpick\b|springs?\b|springy|comes out|inserted")


@dataclass
class _Bake:
    shortest: float
    longest: float
    is_alternative: bool
    tests_doneness: bool


def baking_minutes(steps: Sequence[str]) -> tuple[float, float] | None:
    """The range of the main bake, with its stages added up.

    Where a recipe also toasts nuts, bakes a crust or offers another tin, the main bake is the first that is tested
    as a cake is, or else the longest.
    """
    bakes: list[_Bake] = []
    for sentence, lead_in, rest, (shortest, longest) in _times_in_the_oven(steps):
        tested = bool(_DONE.search(sentence))
        if bakes and _GOES_ON.search(lead_in + rest):
            if not _OPTIONAL.search(lead_in) and not re.search(r"\bif (?:needed|necessary)", rest):
                bakes[-1].shortest += shortest
                bakes[-1].longest += longest
                bakes[-1].tests_doneness |= tested
        else:
            bakes.append(_Bake(shortest, longest, bool(_ALTERNATIVE.search(lead_in + rest)), tested))
    main = max(
        bakes,
        key=lambda bake: (not bake.is_alternative, bake.tests_doneness, 0 if bake.tests_doneness else bake.longest),
        default=None,
    )
    return main and (main.shortest, main.longest)


def _times_in_the_oven(steps: Sequence[str]) -> Iterator[tuple[str, str, str, tuple[float, float]]]:
    """Each time's sentence, the words since the last time, the time with its next few words, and its range."""
    in_oven = False
    for step in steps:
        awaits_time = False
        since_last = ""
        for sentence in re.split(r"(?<=[.!?]) |\n", _plain(step)):
            position, timed = 0, False
            for time in [*_TIME.finditer(sentence), None]:
                lead_in = sentence[position : time.start() if time else None]
                was_in_oven, (in_oven, starts) = in_oven, _in_oven_after(lead_in, in_oven)
                awaits_time = in_oven and (awaits_time or starts)
                since_last = lead_in if starts and not was_in_oven else f"{since_last[-200:]} {lead_in}"
                if not time:
                    break
                position = time.end()
                rest = time[0] + re.split(r"[,;(]| (?:or|and|then) ", sentence[position : position + 40])[0]
                continues = in_oven and _GOES_ON.search(lead_in + rest)
                # "After 30 minutes" is the baking time only where the cake is then said to be done.
                checkpoint = _A_CHECKPOINT.search(lead_in[-60:]) and not re.search(r"\b(?:done|ready)\b", lead_in)
                other_tin = timed and not continues and re.search(r"\bor\b", lead_in) and "then" not in lead_in
                if (awaits_time or continues) and not checkpoint and not other_tin and (bounds := _bounds(time)):
                    stage = "continue " if timed and not other_tin and "then" in lead_in else ""
                    yield sentence, stage + (since_last if not continues else lead_in), rest, bounds
                    awaits_time, timed, since_last = False, True, ""


def _in_oven_after(words: str, in_oven: bool) -> tuple[bool, bool]:
    """Whether the last thing that the cook was told leaves the dish baking, and whether these words told them so."""
    words = _NOT_YET_BAKING.sub(lambda found: "remove" if "oven" in found[0] else "", words)
    baking = max((found.end() for found in _BAKES.finditer(words)), default=-1)
    other = max((found.end() for found in _OTHER_WORK.finditer(words)), default=-1)
    return (baking > other, baking > other) if baking != other else (in_oven, False)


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
