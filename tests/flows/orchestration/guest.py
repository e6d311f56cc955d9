"""Someone's own flow, which runs the refresh as a subflow."""

import os
import sys
from pathlib import Path

from baserate.flows.orchestration.refresh import RefreshError, refresh

# isort: split
# Prefect sets up its logging on import, so baserate comes first here, where it could do the most harm.
from prefect import flow, get_run_logger


@flow
def nightly():
    store = Path(os.environ["BASERATE_STORE"])
    get_run_logger().error("their own error")
    print([(result.name, result.status) for result in refresh(["pharaohs"], store, offline=True)])
    try:
        refresh(["cakes", "pharaohs"], mirror=sys.argv[1])
    except RefreshError as error:
        print([(result.name, result.status) for result in error.results])


nightly()
