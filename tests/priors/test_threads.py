"""The number of threads that BLAS may use changes no result."""

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

import baserate
from baserate.priors.threads import one_blas_thread
from baserate.store.features import feature_table


def test_a_feature_model_is_the_same_on_one_thread_and_on_several():
    # BLAS shares out only sums of more than 10,000 numbers.
    random = np.random.default_rng(0)
    size = random.integers(0, 2, 10_100)
    table, found = {"size": size, "total": random.lognormal(size, 0.3)}, []
    for threads in (1, 2):
        with threadpool_limits(threads, "blas"):
            found.append(feature_table("x", baserate.build(table, value="total", features="size").features))
    assert found[0] == found[1]


def test_the_callers_threads_return_when_the_last_of_two_fits_ends():
    def threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == {2}
