"""Keep NumPy's BLAS on one thread during a frame or a question."""

from collections.abc import Callable
from functools import cache, wraps

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


def one_blas_thread[**Parameters, Value](function: Callable[Parameters, Value]) -> Callable[Parameters, Value]:
    """These products are too small to share out, and BLAS's idle threads spin on the cores that inference needs."""

    @wraps(function)
    def limited(*arguments: Parameters.args, **options: Parameters.kwargs) -> Value:
        with _controller().limit(limits=1, user_api="blas"):
            return function(*arguments, **options)

    return limited
