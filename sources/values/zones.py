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
from baserate.sources.values.cells import distinct, to_numpy

_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+−-])(\d\d?):?([0-5]\d)?(?: ?[(\[A-Z].*)?")
# CST, IST and BST each name several zones, so they are read only with --timezone.
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2}
_ZONE_HOURS |= {"EEST": 3, "MSK": 3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12}
_ZONE_HOURS |= {"NZDT": 13, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "HST": -10}


def apply_zones(wall: Floats, zones: pa.Array, timezone: str, cite: Callable[[int], str]) -> tuple[Floats, Bools]:
    """Wall-clock seconds moved to UTC where a row names its zone, and which rows do. NaN for an unknown zone."""
    names, codes = distinct(zones)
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
    if found := _OFFSET.fullmatch(zone):
        return (1 if found[1] == "+" else -1) * (int(found[2]) * 3600 + int(found[3] or 0) * 60)
    if timezone:
        for month in (1, 7):
            moment = datetime(2025, month, 1, tzinfo=ZoneInfo(timezone))
            if moment.tzname() == zone:
                return (moment.utcoffset() or timedelta()).total_seconds()
    return _ZONE_HOURS.get(zone.strip("()").upper(), np.nan) * 3600 if zone else 0


def _place(zone: str) -> str:
    try:
        return ZoneInfo(zone.strip("[]()")).key if "/" in zone else ""
    except (KeyError, ValueError, OSError):
        return ""


def to_utc(wall: Floats, place: str) -> Floats:
    known = ~np.isnan(wall)
    local = pa.array(np.round(wall[known] * 1e6).astype("datetime64[us]"))
    utc = wall.copy()
    moments = pc.assume_timezone(local, place, ambiguous="earliest", nonexistent="latest")
    utc[known] = to_numpy(moments.cast(pa.int64())) / 1e6
    return utc
