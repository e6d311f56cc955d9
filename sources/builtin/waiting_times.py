"""How long callers wait on hold."""

from collections.abc import Sequence

import numpy as np

from baserate.priors import Observations
from baserate.priors.data.items import Items
from baserate.sources.builtin.reading import GITHUB, amounts, only, read_columns
from baserate.sources.readers.sieve import Sieve
from baserate.sources.source import Document, Source


def parse(documents: Sequence[Document]) -> Items:
    document = only(documents)
    queued, outcome = read_columns(document, "q_time", "outcome", separator="\t")
    seconds = amounts(queued)
    sieve = Sieve(document.address, len(seconds))
    sieve.drop_unreadable("q_time", np.isnan(seconds))
    sieve.drop("never queued", seconds == 0)
    sieve.drop("a phantom call", outcome == "PHANTOM")
    sieve.drop_unreadable("outcome", (outcome != "AGENT") & (outcome != "HANG"))
    # Who hangs up would have waited longer. Dividing last keeps the edges of neighbouring seconds equal.
    seconds, answered = sieve.remaining(seconds), sieve.remaining(outcome == "AGENT")
    lower, upper = np.where(answered, seconds - 0.5, seconds), np.where(answered, seconds + 0.5, np.inf)
    return sieve.parsed(Observations.from_intervals(lower / 60, upper / 60))


SOURCE = Source(
    name="waiting_times",
    unit="minutes",
    addresses=(
        f"{GITHUB}/mtpa/mtpa/b279e0132b731d646fe084f6f573cb9b4c86cd2e/MTPA_Chapter_6/data_anonymous_bank_february.txt",
    ),
    parse=parse,
    description="Waits at a bank's call centre",
    population="Callers who queued at one Israeli bank in February 1999; those who hung up are censored. The longest "
    "wait is 15 minutes, so anything beyond is extrapolated.",
    licence="Free with acknowledgement",
    citation="Guedj and Mandelbaum, 'Anonymous Bank' call-centre data, Technion",
    data_as_of="1999-02",
    paper_t=(1, 3, 7, 11, 23),
)
