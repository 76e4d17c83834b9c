//! Shared virtual memory: blocks that the host and kernels reach at the same address.

use crate::heap::{BlockKind, BlockRequest};
use crate::memory::Flags;
use crate::platform::platform;
use crate::{Call, Context, HostPointer, Result};
use opencl_sys::*;
use wavegrind_host_checks::BlockFamily;

/// What all device memory is aligned to.
const MAX_ALIGNMENT: u32 = 256;

impl Context {
    pub fn svm_allocate(&self, call: &Call, flags: cl_svm_mem_flags, size: usize, alignment: u32) -> Result<*mut u8> {
        ensure!(self.profiles().all(|profile| profile.has_svm()), CL_INVALID_OPERATION, "a device has no SVM");
        ensure!(flags & CL_MEM_SVM_ATOMICS == 0, CL_INVALID_VALUE, "CL_MEM_SVM_ATOMICS is not supported");
        if flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0 {
            platform().scheduler.note_watcher();
        }
        let access = Flags::for_svm(flags & !CL_MEM_SVM_FINE_GRAIN_BUFFER)?.access();
        self.check_allocation_size(size)?;
        ensure!(
            alignment == 0 || alignment.is_power_of_two() && alignment <= MAX_ALIGNMENT,
            CL_INVALID_VALUE,
            "the alignment is {alignment}, and must be 0 or a power of two up to {MAX_ALIGNMENT}"
        );
        let kind = BlockKind::Svm { fine_grain: flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0 };
        let devices = self.devices.iter().map(|device| device.id).collect();
        self.heap
            .allocate(call, BlockRequest { kind, size, access, devices, device: None, flags, must_be_freed: false })
    }

    pub fn svm_free(&self, call: &Call, pointer: HostPointer) -> Result<()> {
        match self.heap.starting_at(pointer, BlockFamily::Svm) {
            Some(block) => self.heap.free(call, &block),
            None if pointer.is_null() => Ok(()),
            None => {
                Err(error!(CL_INVALID_VALUE, "the pointer is not from clSVMAlloc in this context, or is already freed"))
            }
        }
    }
}
