"""The names under which APIs say where their other pages are.

Each is a pattern of a plain key: in lower case and without its signs, so that next_page is nextPage.
"""

import re

ADDRESS = r"(odata)?next(page|records)?(url|uri|href|link|path)?|afterurl"
TOKEN = r"next|next\w*(token|cursor|marker|offset|page|pagestart|pagekey)|continuationtoken|(end|after)cursor"
VAGUE_TOKEN = r"cursor|after|offset|continue|continuation|pag(e|ination)(token|key)"
"""As text, these lead to the next page in some APIs, and in others only repeat what was asked for."""
OFFSET = r"startat|offset|skip"
NUMBER = r"page|currentpage|pagenumber|pageindex"
LAST_NUMBER = r"(total|num|nb)?pages|lastpage|pagecount"
SIZE = r"maxresults|limit|perpage|pagesize"
TOTAL = (
    r"total(\w*count|results|items|entries|elements|size|records|rows|hits|matches|found)"
    r"|odatacount|numfound|nbhits|recordstotal"
)
VAGUE_TOTAL = r"total|count"
MORE = r"(has)?more(results|records|items|rows|data|pages|available)?|hasnext(page)?"
END = r"(is)?last(page)?|endofstream"
CUT_SHORT = r"incompleteresults|exceededtransferlimit|(is)?truncated"
BOOKMARK = r"continue|lastevaluatedkey"
"""As an object, these say that there is more, and go back in a way of the service's own."""
RELATION = r"rel|relation"

COUNTED = "|".join([NUMBER, LAST_NUMBER, SIZE, TOTAL, VAGUE_TOTAL, "nextpage"])
ANY_SIGN = "|".join(
    [ADDRESS, TOKEN, VAGUE_TOKEN, LAST_NUMBER, TOTAL, VAGUE_TOTAL, MORE, END, CUT_SHORT, BOOKMARK, RELATION]
)
KEY_OF_HEADER = {
    r"x?(pagination|wp)?total(count|results|items|records)?": "total_count",
    r"x\w*(totalpages|pagecount)": "total_pages",
    r"x\w*nextpage": "next_page",
    r"x?next(page)?(cursor|token)": "next_cursor",
    r"x\w*continuation(token)?": "continuationToken",
}

_USUAL_PARAMETERS = {
    "nextpagetoken": ("{}", "pageToken", "page_token", "page-token"),
    "nexttoken": ("{}", "pagination_token"),
    "nextcursor": ("cursor", "start_cursor", "{}"),
    "endcursor": ("after", "cursor"),
    "aftercursor": ("cursor", "after"),
    "next": ("cursor", "{}"),
    "nextpage": ("page",),
    "nextpagestart": ("start",),
}


def parameters_for(key: str) -> list[str]:
    """The query parameters that the token under this key may go back in, the likeliest first."""
    bare = re.sub(r"(?i)^next[_-]?(.)", lambda found: found[1].lower(), key)
    return list(dict.fromkeys(name.format(key) for name in _USUAL_PARAMETERS.get(plain(key), (bare, "{}"))))


def plain(key: str) -> str:
    return re.sub(r"[\W_]", "", key.lower())


def is_one(key: str, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, plain(key)))
