//! How findings speak to those who write HIP.

use wavegrind_ir::{Advice, Vocabulary};

pub const HIP: Vocabulary = Vocabulary {
    work_item: "thread",
    work_group: "block",
    group: "block",
    sub_group: "warp",
    wavefront: "warp",
    id_variables: Some(["threadIdx", "blockIdx"]),
    local_space: "__shared__",
    unnamed_memory: "an allocation",
    parent_buffer: "the rest of the allocation",
    barriers: ["__syncthreads()"; 3],
    fences: ["__threadfence_block()", "__threadfence()", "__threadfence()"],
    fence_flags: ["__threadfence_block()"; 3],
    group_scope: "the block's scope, as __syncthreads() and __threadfence_block() have",
    device_scope: "the device's scope, as atomicAdd() and __threadfence() have",
    acquire_order: "__ATOMIC_ACQUIRE",
    release_order: "__ATOMIC_RELEASE",
    atomic_increment: "atomicAdd",
    untyped_arguments: None,
    advice: Advice {
        null_pointer: "check that hipMalloc has set each pointer before the launch",
        stray_pointer: "check the index and the pointer: a kernel can reach only its variables, and memory from hipMalloc, \
            hipMallocManaged, hipHostMalloc or hipHostRegister",
        past_buffer: "check the index against the size in bytes that was allocated; if the grid is rounded up, leave the \
            surplus threads idle",
        past_local_argument: "check the index, and the bytes of dynamic __shared__ memory that the launch asks for",
        misaligned: "access one element at a time, or align the data",
        unwritten_memory: "write the memory first, for instance with hipMemset",
        order_across_spaces: "put __threadfence() before the first atomic and after the second",
        lanes_disagree: "pass the same in each; __shfl takes a lane for each",
        costly_arithmetic: "do less of it: take work out of loops, multiply in place of dividing, or try __expf and its kin",
        conversion: |_| "clamp the float first".into(),
    },
};
