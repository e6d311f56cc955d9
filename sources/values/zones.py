"""Time zones as files name them: Z, +01:00, PST, Europe/Berlin."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from baserate.priors.arrays import Bools, Floats
from baserate.priors.errors import InputError
from baserate.sources.values.cells import to_numpy

_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+−-])(\d\d?):?([0-5]\d)?(?: ?[(\[A-Z].*)?")
# CST, IST and BST each name several zones, so they are read only with --timezone.
_ZONE_HOURS: dict[str, float] = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0}
_ZONE_HOURS |= {"WEST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2}
_ZONE_HOURS |= {"EEST": 3, "MSK": 3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12}
_ZONE_HOURS |= {"NZDT": 13, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "HST": -10}
_ZONE_HOURS |= {"AKST": -9, "AKDT": -8, "AWST": 8, "ACST": 9.5, "ACDT": 10.5, "SAST": 2, "BRT": -3}
_LONG_NAMES = {
    "coordinated universal|greenwich mean|koordinierte weltzeit": 0,
    "central european?|mitteleuropäische|midden-europese|d.europe centrale|europa central": 1,
    "eastern european|osteuropäische": 2,
    "^eastern": -5,
    "^central": -6,
    "^mountain": -7,
    "^pacific": -8,
}


def apply_zones(
    wall: Floats, zones: pa.DictionaryArray, timezone: str, cite: Callable[[int], str]
) -> tuple[Floats, Bools]:
    """Wall-clock seconds moved to UTC where a row names its zone, and which rows do. NaN for an unknown zone."""
    names, codes = zones.dictionary.to_pylist(), to_numpy(zones.indices)
    offsets = np.array([_offset(name, timezone) for name in names], dtype=float)
    seconds = wall - offsets[codes]
    for index in np.flatnonzero(np.isnan(offsets)):
        if place := _place(names[index]):
            seconds[codes == index] = to_utc(wall[codes == index], place)
        elif re.fullmatch("[A-Z]{2,4}T", names[index]):
            cell = cite(int(np.argmax(codes == index)))
            raise InputError(f"The zone of {cell} is not clear. Name it, like --timezone America/Chicago.")
    return seconds, np.array(list(map(bool, names)))[codes]


def _offset(zone: str, timezone: str) -> float:
    """Seconds ahead of UTC, or NaN where that is not one known number."""
    if zone.startswith("Z["):  # Java adds the place.
        return 0
    if found := _OFFSET.fullmatch(zone):
        return (1 if found[1] == "+" else -1) * (int(found[2]) * 3600 + int(found[3] or 0) * 60)
    if timezone:
        for month in (1, 7):
            moment = datetime(2025, month, 1, tzinfo=ZoneInfo(timezone))
            if moment.tzname() == zone:
                return (moment.utcoffset() or timedelta()).total_seconds()
    if re.search(r"(?i)\b(?:time|heure|hora)\b|zeit|tijd", zone) and not re.search("(?i)a(?:fric|meric|ustrali)", zone):
        for pattern, hours in _LONG_NAMES.items():
            if re.search(pattern, zone.strip("()"), re.I):
                return (hours + bool(re.search("(?i)summer|daylight|sommer|zomer|été|verano", zone))) * 3600
    return _ZONE_HOURS.get(zone.strip("()").upper(), np.nan) * 3600 if zone else 0


def _place(zone: str) -> str:
    try:
        return ZoneInfo(zone.strip("[]()")).key if "/" in zone else ""
    except (KeyError, ValueError, OSError):
        return ""


def to_utc(wall: Floats, place: str, ambiguous: str = "earliest") -> Floats:
    """From a place's wall clock. In the hour that repeats when clocks go back, the "earliest" or "latest" reading."""
    known = ~np.isnan(wall)
    local = pa.array(np.round(wall[known] * 1e6).astype("datetime64[us]"))
    utc = wall.copy()
    moments = pc.assume_timezone(local, place, ambiguous=ambiguous, nonexistent="latest")
    utc[known] = to_numpy(moments.cast(pa.int64())) / 1e6
    return utc


def second_reading(utc: Floats, place: str) -> Floats:
    """The later moment at which the place's clocks showed the same time; the same moment if there is none."""
    return to_utc(wall_clock(utc, place), place, "latest")


def in_repeated_hour(wall: Floats) -> Bools:
    """Which times the clocks showed twice in Europe, North America, Australia or New Zealand."""
    places = ("Europe/London", "Europe/Berlin", "Europe/Helsinki", "America/New_York", "Australia/Sydney")
    return np.any([to_utc(wall, place) < to_utc(wall, place, "latest") for place in places], axis=0)


def wall_clock(utc: Floats, place: str) -> Floats:
    """What the place's clocks showed at these moments."""
    moments = pa.array(np.round(utc * 1e6).astype(np.int64), pa.timestamp("us", place))
    return to_numpy(pc.local_timestamp(moments).cast(pa.int64())) / 1e6
