"""Which recipes with "cake" in their name are cakes baked in an oven."""

import re

_CAKE = re.compile(r"\bcakes?\b", re.IGNORECASE)
_SAVOURY = re.compile(
    r"\b(crab|fish|salmon|cod|tuna|shrimp|prawn|meat|hash|(?<!sweet )potato|rice|daikon|turnip|sushi|funnel)"
    r"[ -]?cakes?\b"
    r"|\bsweet potato cakes\b",
    re.IGNORECASE,
)
_NOT_IN_AN_OVEN = re.compile(
    r"\b(mug|microwave|no[ -]bake|ice[ -]?box|ice[ -]cream|(slow|pressure|rice)[ -]cooker|crock[ -]?pot|instant pot"
    r"|air[ -]fr(yer|ied))\b",
    re.IGNORECASE,
)
# The last noun says what a dish is: "Cookie Cake" is a cake, and "Cake Cookies" are not.
_ANOTHER_DISH = re.compile(
    r"\b(pops?|balls?|bites|cookies?|bars?|dips?|spread|pancakes?|cupcakes?|muffins?|waffles?|truffles?|doughnuts?"
    r"|donuts?|drink|martini|shots?|cocktail|moonshine|smoothie|(milk)?shake|latte|frosting|icing|glaze|buttercream)\b"
    r"(?!.*\bcakes?\b)",
    re.IGNORECASE,
)
_SERVED_WITH = re.compile(r"\s(with|w/|and its)\s|\s\(|\s[-–|+]\s", re.IGNORECASE)


def names_a_cake(name: str) -> bool:
    return bool(_CAKE.search(name))


def is_savoury_cake(name: str) -> bool:
    """Crab, fish, potato, rice and funnel cakes share only the word."""
    return bool(_SAVOURY.search(name))


def is_another_kind(name: str) -> bool:
    """Made without an oven, or another dish that tastes of cake or goes on one."""
    dish = re.split(r"\sfor\s", _SERVED_WITH.split(name)[0], flags=re.IGNORECASE)[0]
    return is_savoury_cake(name) or bool(_NOT_IN_AN_OVEN.search(name) or _ANOTHER_DISH.search(dish))
