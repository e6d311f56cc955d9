"""`baserate add --query` beside pandas' `read_sql` with lifelines: CPU time and peak memory of the whole process.

Run as `python benchmarks/queries.py [POSTGRESQL_URL]`. SQLite is always measured. In PostgreSQL the rows come from
`generate_series`, so nothing is written there.
"""

import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from commands import ADD, BASERATE, SCRIPT, cost
from measure import print_header, print_row, verdict

MOST_MB = 1500
SQLITE_ROWS = """
CREATE TABLE log AS WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {rows}),
times AS MATERIALIZED (SELECT n, 1.6e9 + n * 1e8 / {rows} AS began, exp(8 + abs(random() % 7000) / 1e3) AS took
    FROM numbers)
SELECT n AS id, 'Ticket number ' || n AS title, 'team ' || (n % 8) AS team, datetime(began, 'unixepoch') AS created,
    CASE WHEN began + took < 1.7e9 THEN datetime(began + took, 'unixepoch') END AS resolved FROM times
"""
POSTGRESQL_ROWS = """
SELECT n AS id, 'Ticket number ' || n AS title, 'team ' || mod(n, 8) AS team, to_timestamp(began) AS created,
    CASE WHEN began + took < 1.7e9 THEN to_timestamp(began + took) END AS resolved
FROM (SELECT n, 1.6e9 + n * 1e8 / {rows} AS began, exp(8 + 7 * random()) AS took
    FROM generate_series(1, {rows}) n) times
"""


def compare(database: str, rows: int, url: str, query: str) -> None:
    with tempfile.TemporaryDirectory() as store:
        seconds, memory = cost([*BASERATE, *(word.format(file=url) for word in ADD), "--query", query], store)
    script = SCRIPT.format(read="pd.read_sql(sys.argv[2], path)")
    their_seconds, their_memory = cost([sys.executable, "-c", script, url, query])
    figures = (seconds, their_seconds, seconds / their_seconds, round(memory), round(their_memory))
    print_row(database, f"{rows:,}", *figures, verdict(memory < MOST_MB))


def main() -> None:
    print_header("Database", "Rows", "CPU s", "Script's", "Ratio", "Peak MB", "Script's", f"Under {MOST_MB} MB")
    for rows in (1_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "log.db")
            with closing(sqlite3.connect(path)) as connection:
                connection.execute(SQLITE_ROWS.format(rows=rows))
            compare("SQLite", rows, f"sqlite:///{path}", "SELECT * FROM log")
        for url in sys.argv[1:]:
            compare("PostgreSQL", rows, url, POSTGRESQL_ROWS.format(rows=rows))


if __name__ == "__main__":
    main()
