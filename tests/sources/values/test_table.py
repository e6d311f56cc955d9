import weakref

import numpy as np

from baserate.sources.formats.opening import read_table
from baserate.sources.source import Document
from baserate.sources.values.notation import Notation


def test_rows_taken_from_a_table_know_their_lines_and_let_the_rest_go():
    whole = read_table([Document("t.csv", b"v\n1\n2\n3\n")], ["v"], Notation())
    last, is_kept = whole.take(np.array([2])), weakref.ref(whole)
    del whole
    assert is_kept() is None
    assert last.locate(0) == "t.csv, line 4"
