"""A number or finding that a paper states, beside ours."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

NEW_DATA_TOLERANCE = 0.1


@dataclass(frozen=True)
class Claim:
    paper: str
    section: str
    quantity: str
    stated: str
    ours: str
    status: str
    """`agrees`, `differs` or `cannot be checked`."""
    note: str = ""


@dataclass(frozen=True)
class Section:
    """Makes the claims of one part of a paper."""

    paper: str
    name: str

    def number(self, quantity: str, stated: str, ours: float, note: str = "", tolerance: float | None = None) -> Claim:
        """It agrees if it rounds to the digits stated or, given a `tolerance`, is within that share of them."""
        value = Decimal(stated)
        allowed = 10.0 ** int(value.as_tuple().exponent) / 2 if tolerance is None else tolerance * abs(float(value))
        return self._claim(quantity, stated, f"{ours:.5g}", abs(ours - float(value)) <= allowed, note)

    def from_new_data(self, quantity: str, stated: str, ours: float) -> Claim:
        note = f"From other data than the paper's of 2003; agrees means within {NEW_DATA_TOLERANCE:.0%}."
        return self.number(quantity, stated, ours, note, NEW_DATA_TOLERANCE)

    def finding(self, quantity: str, stated: str, ours: str, note: str = "") -> Claim:
        return self._claim(quantity, stated, ours, stated == ours, note)

    def bounded(self, quantity: str, stated: str, low: float, high: float, note: str) -> Claim:
        """A number for which we can only give limits."""
        status = "cannot be checked" if low <= float(stated) <= high else "differs"
        return Claim(self.paper, self.name, quantity, stated, f"{low:.2f} to {high:.2f}", status, note)

    def needing_people(self, stated: Mapping[str, str]) -> list[Claim]:
        note = "Needs the participants' own answers, which are not available."
        return [Claim(self.paper, self.name, *pair, "", "cannot be checked", note) for pair in stated.items()]

    def _claim(self, quantity: str, stated: str, ours: str, agrees: bool, note: str) -> Claim:
        return Claim(self.paper, self.name, quantity, stated, ours, "agrees" if agrees else "differs", note)
