//! The words and the advice of the API that a program calls, for the findings about its host's side.

#[derive(Debug, PartialEq, Eq)]
pub struct Api {
    /// Memory that the program names by pointers, and that is no SVM: the noun, and the same with its article.
    pub block: &'static str,
    pub a_block: &'static str,
    /// Why memory is not yet the host's after a call, and what to do.
    pub does_not_block: &'static str,
    pub wait_first: &'static str,
    /// Why two commands have no order, and what to do.
    pub unordered: &'static str,
    pub order_them: &'static str,
    pub queue: &'static str,
    /// How the host gets at what is on a device.
    pub reach_device_memory: &'static str,
    /// Why a block can be freed under a command, and what to do.
    pub free_does_not_wait: &'static str,
    pub wait_before_free: &'static str,
    /// The call that waits for all commands.
    pub finish: &'static str,
}

impl Api {
    pub const OPENCL: Self = Self {
        block: "USM block",
        a_block: "a USM block",
        does_not_block: "the call does not block, and the command may use the memory until it completes; clFlush does not wait",
        wait_first: "first wait for the command's event or call clFinish, or make the call blocking",
        unordered: "commands on different queues, or on an out-of-order queue, may run in any order; clFlush orders nothing",
        order_them: "put the first command's event in the second's wait list, or wait for it before enqueueing the second",
        queue: "queue",
        reach_device_memory: "copy the bytes with a command, or make it a shared allocation",
        free_does_not_wait: "freeing a block does not wait for the commands that use it, not even for an unmap",
        wait_before_free: "first wait for that command, or call clMemBlockingFreeINTEL",
        finish: "clFinish",
    };
}

/// One word tells them apart, and an origin is hashed often.
impl std::hash::Hash for Api {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.queue.hash(state);
    }
}
