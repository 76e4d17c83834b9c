"""A device and a kernel for the sample tests."""

from collections.abc import Callable

import numpy as np
import pyopencl as cl
import pytest

SOURCE = """
kernel void square(global float *values) {
    size_t i = get_global_id(0);
    values[i] *= values[i];
}
"""

# OpenCL is in use before any test is collected.
CONTEXT = cl.create_some_context(interactive=False)


@pytest.fixture(scope="session")
def square() -> Callable[[int], None]:
    """Starts that many work-items on 100 numbers, and does not wait for them."""
    queue = cl.CommandQueue(CONTEXT)
    kernel = cl.Program(CONTEXT, SOURCE).build(cache_dir=False).square
    buffer = cl.Buffer(CONTEXT, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.ones(100, dtype=np.float32))

    def launch(items: int) -> None:
        kernel(queue, (items,), None, buffer)

    return launch
