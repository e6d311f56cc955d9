"""Reading the tables of one version. The bytes that are parsed are those that passed a checksum."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from baserate.priors.errors import unknown_name
from baserate.priors.models.prior import Prior
from baserate.store.features import FEATURE_TABLE, features_from_table
from baserate.store.files import Files
from baserate.store.format import DamagedError, Manifest, checksum
from baserate.store.loading import PRIOR_TABLES, prior_from_tables
from baserate.store.outcomes import OUTCOME_TABLE, StoredEndings
from baserate.store.parquet import from_parquet
from baserate.store.partial import CheckedFile, GroupedFile


@dataclass(frozen=True)
class StoredVersion:
    files: Files
    manifest: Manifest

    def content(self, table: str) -> bytes:
        """A table's file, if it matches its checksum."""
        if table not in self.manifest.tables:
            raise unknown_name(f"table of {self._ref} named", table, self.manifest.tables)
        content = self.files.read(self._key(table))
        if content is None or checksum(content) != self.manifest.tables[table]:
            raise self._damaged(table)
        return content

    def tables(self, names: Sequence[str]) -> dict[str, pa.Table]:
        """The named tables, or with no names all."""
        return {table: self._table(table) for table in names or self.manifest.tables}

    def prior(self, lazily: bool) -> Prior:
        """As `Store.load` gives it."""
        stored, blocks = self.manifest.tables, self.manifest.blocks if lazily else {}
        tables = {table: self._in_blocks(table) if table in blocks else self._table(table) for table in PRIOR_TABLES}
        prior = replace(prior_from_tables(tables), settings=self.manifest.settings)
        if OUTCOME_TABLE in stored:
            prior = replace(prior, outcomes=StoredEndings(self._table(OUTCOME_TABLE)))
        if FEATURE_TABLE in stored:
            prior = replace(prior, features=features_from_table(self._table(FEATURE_TABLE)))
        return prior

    @property
    def _ref(self) -> str:
        return f"{self.manifest.name}@{self.manifest.version}"

    def _key(self, table: str) -> str:
        return f"{self.manifest.name}/{self.manifest.version}/{table}.parquet"

    def _table(self, table: str) -> pa.Table:
        return from_parquet(self.content(table))

    def _in_blocks(self, table: str) -> GroupedFile:
        blocks = self.manifest.blocks[table]
        return GroupedFile(CheckedFile(self.files, self._key(table), blocks, partial(self._damaged, table)))

    def _damaged(self, table: str) -> DamagedError:
        return damaged(self.files, [self._key(table)], f"Rebuild it with `baserate refresh {self._ref}`.")


def damaged(files: Files, keys: Sequence[str], advice: str) -> DamagedError:
    """The error for a file that is sound under none of these keys."""
    if found := next(filter(files.checksum, keys), ""):
        return DamagedError(f"{files.location}/{found} is damaged: it does not match its checksum. {advice}")
    return DamagedError(f"{files.location}/{keys[0]} is missing. {advice}")
