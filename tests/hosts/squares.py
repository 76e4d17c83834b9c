"""Squares numbers through PyOpenCL. With an argument, the launch runs one work-item too many."""

import sys

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void square(global float *values) {
    size_t i = get_global_id(0);
    values[i] *= values[i];
}
"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
values = np.arange(100, dtype=np.float32)
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
cl.Program(context, SOURCE).build(cache_dir=False).square(queue, (len(values) + len(sys.argv[1:]),), None, buffer)
cl.enqueue_copy(queue, values, buffer)
print(queue.device.platform.name, int(values.sum()))
