"""Matrix products beside a running encoder."""

from functools import cache
from typing import Any

from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def product(rows: NDArray[Any], others: NDArray[Any]) -> NDArray[Any]:
    """Each row's dot product with each of the others. On one thread: BLAS's own would spin against the encoder's."""
    with _blas().limit(limits=1):
        result: NDArray[Any] = rows @ others.T
    return result
