"""The reproduce flow: a task for each figure or experiment of the two papers."""

from dataclasses import asdict
from pathlib import Path

from prefect import flow
from prefect.artifacts import create_table_artifact

from baserate.flows.orchestration.tasks import TaskSteps
from baserate.flows.papers.reproduction import reproduce_papers
from baserate.flows.papers.reproduction.claims import Claim
from baserate.store import Store


@flow(name="baserate-reproduce", persist_result=False)
def reproduce(folder: str, store: str | None = None, seed: int = 0) -> list[Claim]:
    """Writes the tables and figures of Griffiths and Tenenbaum 2006 and 2007, and sets their numbers beside ours."""
    claims = reproduce_papers(Path(folder), Store(store), seed, TaskSteps("papers", None, None, 1))
    create_table_artifact(
        [asdict(claim) for claim in claims],
        key="baserate-reproduce-comparison",
        description="Each number that the papers state, beside ours.",
    )
    return claims
