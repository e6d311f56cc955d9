"""The built-in data sets. A parser's libraries load only when it runs."""

from baserate.sources.builtin import (
    business_cycles,
    businesses,
    cakes,
    chinese_monarchs,
    el_nino,
    film_grosses_brazil,
    judges,
    life_spans,
    life_spans_by_sex,
    marriages,
    movie_grosses,
    movie_run_times,
    pharaohs,
    plain_tables,
    poem_lengths,
    representatives,
    roman_emperors,
    senators,
    stock_market_slumps,
    waiting_times,
)
from baserate.sources.source import Source

BUILTINS: dict[str, Source] = {
    source.name: source
    for source in (
        movie_grosses.SOURCE,
        film_grosses_brazil.SOURCE,
        movie_run_times.SOURCE,
        poem_lengths.SOURCE,
        life_spans.SOURCE,
        life_spans_by_sex.SOURCE,
        pharaohs.SOURCE,
        chinese_monarchs.SOURCE,
        roman_emperors.SOURCE,
        representatives.SOURCE,
        senators.SOURCE,
        judges.SUPREME_COURT_JUSTICES,
        judges.FEDERAL_JUDGES,
        cakes.SOURCE,
        waiting_times.SOURCE,
        marriages.SOURCE,
        business_cycles.RECESSIONS,
        business_cycles.EXPANSIONS,
        stock_market_slumps.SOURCE,
        businesses.SOURCE,
        plain_tables.WILDFIRE_SIZES,
        el_nino.SOURCE,
        plain_tables.GITHUB_INCIDENTS,
    )
}
