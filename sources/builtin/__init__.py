"""The built-in data sets. Each module holds a `SOURCE` and its parser, whose libraries load only when it runs."""

from baserate.sources.builtin import (
    cakes,
    chinese_monarchs,
    life_spans,
    life_spans_by_sex,
    marriages,
    movie_grosses,
    movie_run_times,
    pharaohs,
    poem_lengths,
    representatives,
    roman_emperors,
    waiting_times,
)
from baserate.sources.source import Source

BUILTINS: dict[str, Source] = {
    module.SOURCE.name: module.SOURCE
    for module in (
        movie_grosses,
        movie_run_times,
        poem_lengths,
        life_spans,
        life_spans_by_sex,
        pharaohs,
        chinese_monarchs,
        roman_emperors,
        representatives,
        cakes,
        waiting_times,
        marriages,
    )
}
