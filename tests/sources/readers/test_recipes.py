import csv
import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from baserate.sources.fetching import fetch, limits, read_address
from baserate.sources.readers.baking_times import baking_minutes
from baserate.sources.readers.recipes import Recipe, collect_recipes, parse_recipes, read_recipe
from baserate.sources.source import Document, Source, SourceError

WORDS = ["bake", "for", "0", "1", "20", "999", "1/2", "½", "-", "to", ".", "hour", "minutes", "more", "then", "or"]


def page(name, minutes):
    recipe = {"@type": "Recipe", "name": name, "cookTime": "PT1M", "recipeInstructions": f"Bake for {minutes} minutes."}
    return f'<html><script type="application/ld+json">{json.dumps(recipe)}</script></html>'.encode()


def ranges(parsed):
    return list(zip(parsed.observations.lower, parsed.observations.upper, strict=True))


def collected(address):
    return parse_recipes(
        fetch(Source("cakes", "minutes", (str(address),), parse_recipes, collect_recipes, scraped=True))
    )


def test_real_pages_match_the_model_labelled_times(shared):
    rows = list(csv.DictReader((shared / "reference/recipes.csv").read_text().splitlines()))
    documents = [read_address(shared / "samples/recipes" / row["page"])[0] for row in rows]
    cakes = [(float(row["minutes_from"]), float(row["minutes_to"])) for row in rows if row["baked_cake"] == "true"]
    parsed = parse_recipes(documents)
    assert (ranges(parsed), sum(parsed.dropped.values())) == (cakes, len(rows) - len(cakes))


@pytest.mark.parametrize(
    ("steps", "minutes"),
    [
        ("Bake for 1 hour 10 mins.", (70, 70)),
        ("Bake 55 minutes to 1 hour and 5 minutes.", (55, 65)),
        ("Bake for 1¼–1½ hours.", (75, 90)),
        ("Bake 1 to 1 1/4 hours.", (60, 75)),
        ("Bake for 1 hr-1 hr 15 mins until risen.", (60, 75)),
        ("Bake for 1 hour 10-15 minutes.", (70, 75)),
        ("Bake for an hour and a half.", (90, 90)),
        ("Bake for twenty-five to thirty minutes.", (25, 30)),
        ("Bake at 350 - 30 minutes.", (30, 30)),
        ("Bake at 180C/gas 4 for approx. 40 min. or until set.", (40, 40)),
        ("Place in the preheated oven and cook for 35 mins.", (35, 35)),
        ("Cook in the centre of the oven for 45–50 minutes.", (45, 50)),
        ("Bake until golden. This takes about half an hour. Cool for 10 minutes.", (30, 30)),
        ("BAKE: Until golden, 14-18 minutes.", (14, 18)),
        ("Bake, rotating the pans after 20 minutes, until set, 35 to 40 minutes.", (35, 40)),
        ("Bake until a toothpick comes out clean, then cool for 10 minutes.", None),
        ("Bake until the cake starts to pull away and the center is set, 50 minutes.", (50, 50)),
        ("Bake until the top springs back and the topping starts to rise, about 25 minutes.", (25, 25)),
        ("Bake 20 minutes. Reduce the heat to 325°F and bake 30-35 minutes.", (50, 55)),
        ("Bake for 30 minutes, then cover with foil and bake for a further 15 minutes.", (45, 45)),
        ("Bake for 30 minutes.|Cover with foil and bake 10 to 15 minutes more.", (40, 45)),
        ("Bake for 40 minutes. Remove from the oven, cover with foil and bake for another 20 minutes.", (60, 60)),
        ("Bake for 1 hour. Turn the oven off and leave the cake in the oven for another hour.", (60, 60)),
        ("Bake for 30 minutes. If it is still wet, bake for another 5 minutes.", (30, 30)),
        ("Bake for 30 minutes. Cool for 10 minutes, then turn out and leave for a further 20 minutes.", (30, 30)),
        ("Bake for 50 minutes, covering with foil for the last 10 minutes.", (50, 50)),
        ("Bake for 25-30 minutes for round pans or 40-45 minutes for a sheet.", (25, 30)),
        ("Bake the pecans for 8 minutes.|Beat for 3 minutes.|Bake for 45 minutes.", (45, 45)),
        ("Bake the crust for 10 minutes. Cool.|Reduce the oven to 325°F.|Fill and bake for 60 minutes.", (60, 60)),
        ("Bake the pumpkin for 60 minutes.|Bake 30 minutes. A skewer should come out clean.", (30, 30)),
        ("Bake for 30 minutes.|For a Bundt pan, bake for 55 minutes.", (30, 30)),
        ("Bake for 30 minutes.|While the cake bakes, cook the berries for 45 minutes.", (30, 30)),
        ("Preheat the oven for 15 minutes. Line a baking tin, add baking powder and beat for 2 minutes.", None),
        ("Place a rack in the middle of the oven. Cream the butter for 5 minutes.", None),
        ("Chill this no-bake cake for 4 hours.", None),
        ("Toast the nuts in the oven for 8 minutes.|Bake in the lower third of the oven for 45 minutes.", (45, 45)),
        ("Bake the crust 10 minutes.|Pour in the filling, reduce the oven to 325 and bake 1 hour.", (60, 60)),
        ("Bake the nuts 5 minutes.|Sprinkle with extra sugar and bake 40 minutes.", (40, 40)),
        ("Bake for the first 20 minutes at 400°F.|Lower the heat and bake for 30 minutes.", (50, 50)),
        ("Bake for 40 minutes, then leave in the tin for 10 minutes.", (40, 40)),
        ("Bake for 40 minutes, then let it rest 10 minutes.", (40, 40)),
        ("Bake for 40 minutes, then transfer to a rack for 10 minutes.", (40, 40)),
        ("Bake at 400°F for 10 minutes, then at 325°F for 40 minutes.", (50, 50)),
        ("Bake 25 mins. If batter clings to the skewer, return to the oven for 5 mins.", (25, 25)),
        ("Put the tin in the oven.|Cook for 35 minutes.", (35, 35)),
        ("Microwave for 1 minute.", None),
    ],
)
def test_baking_times(steps, minutes):
    assert baking_minutes(steps.split("|")) == minutes


@given(st.lists(st.sampled_from(WORDS), max_size=12))
def test_any_wording_gives_a_range_or_nothing(words):
    found = baking_minutes([" ".join(["bake", *words])])
    assert found is None or 0 < found[0] <= found[1]


@pytest.mark.parametrize(
    "markup",
    [
        """<script type="application/ld+json">{broken</script><script type="application/ld+json">/*<![CDATA[*/
        {"@graph": [{"@type": "WebPage"}, {"@type": ["Recipe"], "name": "Fig &amp;amp; Cake", "recipeInstructions": [
        {"@type": "HowToSection", "name": "A", "itemListElement": [{"name": "Ba...", "text": "<b>Bake</b> it."},]}]}]}
        /*]]>*/</script>""",
        """<div itemscope itemtype="https://schema.org/Recipe"><p itemprop=author itemscope><b itemprop=name>Ann</b></p>
        <h1 itemprop=name>Fig &amp; Cake</h1><ol itemprop=recipeInstructions><li>Bake it.</ol></div>""",
        """<div vocab="https://schema.org/" typeof=Recipe><meta property=name content="Fig &amp; Cake">
        <p property=recipeInstructions>Bake it.</div>""",
    ],
)
def test_each_kind_of_markup(markup):
    assert read_recipe(markup.encode()) == Recipe("Fig & Cake", ("Bake it.",))


def test_other_kinds_are_left_out_of_cakes_but_may_be_collected_on_their_own():
    def minutes(*names):
        documents = [Document(name, page(name, 10 + place)) for place, name in enumerate(names)]
        return parse_recipes(documents).observations.lower.tolist()

    assert minutes("Fig Cake", "Cake Pops", "Victoria Sponge") == [10, 12]
    assert minutes("Oat Cookies", "Crab Cakes", "Fig Bars") == [10, 12]
    with pytest.raises(SourceError, match="not an oven-baked cake: 1"):
        minutes("Crab Cakes")


def test_a_sitemap_index_is_crawled_and_lost_pages_are_counted(web):
    web.serve("/robots.txt", b"User-agent: *\nDisallow: /closed")
    web.serve("/a?x=1&y=2", page("Fig Cake", "30-35"))
    web.serve("/b", page("Plum Cake", 40))
    web.serve("/about", b"<html>About us</html>")
    entries = [f"{web.url}/{path}" for path in ("a?x=1&amp;y=2", "gone", "closed", "about")] + [
        f"<![CDATA[{web.url}/b]]>"
    ]
    urls = "".join(f"<url><loc>{url}</loc><image:loc>{web.url}/a.jpg</image:loc></url>" for url in entries)
    inner = web.serve("/posts.xml.gz", gzip.compress(f"<?xml version='1.0'?><urlset>{urls}</urlset>".encode()))
    index = f"<sitemapindex><loc>{inner}</loc><loc>{web.url}/sitemap.xml</loc></sitemapindex>"
    parsed = collected(web.serve("/sitemap.xml", index.encode()))
    assert ranges(parsed) == [(30, 35), (40, 40)]
    assert parsed.dropped == {"page missing or closed to crawlers": 2, "no schema.org Recipe": 1}
    assert web.statuses("/closed") == web.statuses("/a.jpg") == []


def test_a_sitemap_over_the_limit_is_refused_before_any_page_is_fetched(web):
    urls = "".join(f"<loc>{web.url}/{number}</loc>" for number in range(limits.MOST_PAGES + 1))
    with pytest.raises(SourceError, match="2,000 pages"):
        collected(web.serve("/sitemap.xml", f"<urlset>{urls}</urlset>".encode()))
    assert len(web.requests) == 2


def test_a_list_and_a_folder(web, tmp_path):
    (tmp_path / "pages").mkdir()
    (tmp_path / "pages/fig cake.html").write_bytes(page("Fig Cake", 30))
    (tmp_path / "pages/same.html").write_bytes(page("Fig Cake", 30) + b" ")
    (tmp_path / "pages/photo.jpg").write_bytes(b"\xff\xd8\xff")
    (tmp_path / "list.txt").write_text(
        f"URL\n# mine\npages/fig cake.html\n\n{web.serve('/b', page('Plum Cake', 40))}\n"
    )
    assert ranges(collected(tmp_path / "list.txt")) == [(30, 30), (40, 40)]
    assert collected(tmp_path / "pages").dropped == {"no schema.org Recipe": 1, "the same recipe again": 1}
