"""How long people live in the United States."""

from baserate.sources.readers.life_tables import parse_life_table
from baserate.sources.source import Source

SOURCE = Source(
    name="life_spans",
    unit="years",
    addresses=("https://ftp.cdc.gov/pub/Health_Statistics/NCHS/Publications/NVSR/72-12/Table01.xlsx",),
    parse=parse_life_table,
    description="Life spans in the US",
    population="The whole United States at the death rates of 2021, a year of the pandemic. Ages from 100 are one "
    "open class. A period table: it foresees no fall in death rates.",
    licence="Public domain",
    citation="National Center for Health Statistics, National Vital Statistics Reports 72(12), Table 1",
    data_as_of="2021",
    paper_t=(18, 39, 61, 83, 96),
)
