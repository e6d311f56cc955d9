"""What people answered in Griffiths and Tenenbaum (2006)."""

from typing import NamedTuple

MEDIANS_NOTE = "People's medians were read from the paper's Figure 2 by a model, and are good to about 1.5 units."
TYPICAL_REIGN = 30


class SurveyQuestion(NamedTuple):
    title: str
    medians: tuple[float, ...]
    """At each of the source's `paper_t`. See `MEDIANS_NOTE`."""
    responses: int
    family: str = ""
    """The shape that the paper sees in its data."""
    data_points: int = 0
    """From the paper's Table 1."""


QUESTIONS = {
    "life_spans": SurveyQuestion("Life spans", (75, 75, 77.5, 90, 98.5), 197, "gaussian"),
    "movie_run_times": SurveyQuestion("Movie run times", (95, 120, 115, 120, 130), 136, "gaussian", 233),
    "movie_grosses": SurveyQuestion("Movie grosses", (4.5, 13, 20, 60, 150), 174, "power_law", 5302),
    "poem_lengths": SurveyQuestion("Poem lengths", (10, 15, 20, 40, 95), 197, "power_law", 1000),
    "representatives": SurveyQuestion("Representatives' terms", (4, 6, 8.5, 20, 40), 130, "erlang", 2150),
    "pharaohs": SurveyQuestion("Pharaohs' reigns", (15, 20, 20, 23, 35), 191, "erlang", 126),
    "cakes": SurveyQuestion("Cake baking times", (40, 35, 45, 60, 90), 126, "", 619),
    "waiting_times": SurveyQuestion("Waiting times", (3, 5, 10, 15, 30), 158),
}
