//! The words and the advice of a kernel's language. A front end supplies them, and findings are made with them.

use crate::{MemoryScope, Space};

#[derive(Debug)]
pub struct Vocabulary {
    pub work_item: &'static str,
    pub work_group: &'static str,
    /// The same, where the context is clear.
    pub group: &'static str,
    pub sub_group: &'static str,
    pub wavefront: &'static str,
    /// The variables that hold a work-item's id in its group and that group's id. `None` if it goes by its global id.
    pub id_variables: Option<[&'static str; 2]>,
    pub local_space: &'static str,
    /// Memory that a kernel reaches through a pointer which it has loaded.
    pub unnamed_memory: &'static str,
    /// What an overrun of a buffer may land in.
    pub parent_buffer: &'static str,
    /// The next three are for local memory, global memory and images.
    pub barriers: [&'static str; 3],
    pub fences: [&'static str; 3],
    pub fence_flags: [&'static str; 3],
    pub group_scope: &'static str,
    pub device_scope: &'static str,
    pub acquire_order: &'static str,
    pub release_order: &'static str,
    pub atomic_increment: &'static str,
    /// Why an argument can have the bits of another type. `None` if the compiler converts them.
    pub untyped_arguments: Option<&'static str>,
    pub advice: Advice,
}

/// What to do about each fault whose remedy depends on the language or on its API.
#[derive(Debug)]
pub struct Advice {
    pub null_pointer: &'static str,
    pub stray_pointer: &'static str,
    pub past_buffer: &'static str,
    pub past_local_argument: &'static str,
    pub misaligned: &'static str,
    pub unwritten_memory: &'static str,
    pub order_across_spaces: &'static str,
    pub lanes_disagree: &'static str,
    /// For the profiler.
    pub costly_arithmetic: &'static str,
    /// For a float that does not fit the integer type of this name.
    pub conversion: fn(&str) -> String,
}

impl Vocabulary {
    pub const OPENCL: Self = Self {
        work_item: "work-item",
        work_group: "work-group",
        group: "group",
        sub_group: "sub-group",
        wavefront: "wavefront",
        id_variables: None,
        local_space: "local",
        unnamed_memory: "an SVM block",
        parent_buffer: "the sub-buffer's parent",
        barriers: ["barrier(CLK_LOCAL_MEM_FENCE)", "barrier(CLK_GLOBAL_MEM_FENCE)", "barrier(CLK_IMAGE_MEM_FENCE)"],
        fences: ["mem_fence(CLK_LOCAL_MEM_FENCE)", "mem_fence(CLK_GLOBAL_MEM_FENCE)", "mem_fence(CLK_IMAGE_MEM_FENCE)"],
        fence_flags: ["CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE", "CLK_IMAGE_MEM_FENCE"],
        group_scope: "memory_scope_work_group",
        device_scope: "memory_scope_device",
        acquire_order: "memory_order_acquire",
        release_order: "memory_order_release",
        atomic_increment: "atomic_inc",
        untyped_arguments: Some("clSetKernelArg copies bytes, and converts nothing"),
        advice: Advice {
            null_pointer: "check that every buffer argument is set, and is not NULL",
            stray_pointer: "check the index and the pointer: a kernel can reach only its arguments, its variables, SVM and USM",
            past_buffer: "check the index against the buffer's size; if the global size is rounded up, leave the surplus work-items idle",
            past_local_argument: "check the index, and the size in bytes that clSetKernelArg gives this argument",
            misaligned: "use vloadN and vstoreN, which need only the alignment of one element, or align the data",
            unwritten_memory: "write the memory first, for instance with clEnqueueFillBuffer",
            order_across_spaces: "use memory_order_seq_cst on both sides, or fences with both CLK_LOCAL_MEM_FENCE and CLK_GLOBAL_MEM_FENCE",
            lanes_disagree: "pass the same in each; sub_group_shuffle takes a lane for each",
            costly_arithmetic: "do less of it: take work out of loops, multiply in place of dividing, or try the `native_` functions",
            conversion: |integer| format!("use convert_{integer}_sat, or clamp the float first"),
        },
    };

    pub fn space(&self, space: Space) -> &'static str {
        if space == Space::Local { self.local_space } else { space.name() }
    }

    /// Those whom a scope takes in.
    pub fn scope(&self, scope: MemoryScope) -> &'static str {
        match scope {
            MemoryScope::WorkItem => self.work_item,
            MemoryScope::SubGroup => self.sub_group,
            MemoryScope::WorkGroup => self.work_group,
            MemoryScope::Device => "device",
        }
    }
}
