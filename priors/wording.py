"""Numbers of things, as messages write them."""


def counted(number: float, one: str, many: str = "") -> str:
    """The number with the words that agree with it. By default, `many` is `one` with an s.

    >>> counted(1, "group"), counted(1200, "row has", "rows have")
    ('1 group', '1,200 rows have')
    """
    return f"{number:,.0f} {one if round(number) == 1 else many or one + 's'}"
