//! Shared virtual memory, through the calls that take pointers.

use super::Executor;
use crate::api::{Coded, check, number};
use crate::memory::Memory;
use opencl_sys::*;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use wavegrind_command::{Mapping, MemoryId, Rect, Work};

impl Executor {
    /// Where an SVM block lies on this device.
    pub fn svm_address(&self, memory: MemoryId) -> Option<u64> {
        Some(self.svm_pointer(memory, 0).ok()?.addr() as u64)
    }

    pub(super) fn svm_pointer(&self, memory: MemoryId, offset: usize) -> Coded<*mut c_void> {
        let block = Some(self.memory(memory)?).filter(|block| block.is_block).ok_or(CL_INVALID_MEM_OBJECT)?;
        Ok(block.handle.wrapping_byte_add(offset))
    }

    pub(super) fn svm_capabilities(&self) -> cl_device_svm_capabilities {
        let answer = info!(self.api, clGetDeviceInfo(self.device, CL_DEVICE_SVM_CAPABILITIES)).unwrap_or_default();
        number(&answer).unwrap_or(0)
    }

    /// Commands run one at a time, so a coarse-grained block can stand for a fine-grained one.
    pub(super) fn allocate_svm(&self, size: usize, mut flags: cl_mem_flags, is_fine: bool) -> Coded<Memory> {
        if is_fine && self.svm_capabilities() & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0 {
            flags |= CL_MEM_SVM_FINE_GRAIN_BUFFER;
        }
        let start = cl!(self.api, clSVMAlloc(self.context, flags, size, 0));
        if start.is_null() { Err(CL_MEM_OBJECT_ALLOCATION_FAILURE) } else { Ok(Memory::svm(start)) }
    }

    pub(super) fn is_on_svm(&self, work: &Work) -> bool {
        match *work {
            Work::Write { target: memory, .. }
            | Work::Read { source: memory, .. }
            | Work::Copy { source: memory, .. }
            | Work::Fill { target: memory, .. }
            | Work::Map(Mapping { memory, .. })
            | Work::Unmap(Mapping { memory, .. }) => self.svm_address(memory).is_some(),
            _ => false,
        }
    }

    pub(super) fn svm_transfer(&self, work: &Work, host: &mut [u8], event: *mut cl_event) -> Coded<()> {
        let queue = self.queue;
        let start = |memory: &MemoryId, rect: &Rect| self.svm_pointer(*memory, rect.span().start);
        let copy = |to, from: *mut c_void, size| {
            check(cl!(self.api, clEnqueueSVMMemcpy(queue, CL_TRUE, to, from, size, 0, null(), event)))
        };
        match work {
            Work::Write { target, transfer } => {
                let host = &mut host[transfer.source.span()];
                copy(start(target, &transfer.target)?, host.as_mut_ptr().cast(), host.len())
            }
            Work::Read { source, transfer } => {
                let host = &mut host[transfer.target.span()];
                copy(host.as_mut_ptr().cast(), start(source, &transfer.source)?, host.len())
            }
            Work::Copy { source, target, transfer } => {
                copy(start(target, &transfer.target)?, start(source, &transfer.source)?, transfer.source.volume())
            }
            Work::Fill { target, rect, pattern, .. } => {
                let to = start(target, rect)?;
                let length = pattern.len();
                let pattern = pattern.as_ptr().cast();
                check(cl!(self.api, clEnqueueSVMMemFill(queue, to, pattern, length, rect.volume(), 0, null(), event)))
            }
            Work::Map(mapping) if mapping.reads => self.through_svm_mapping(mapping, CL_MAP_READ, host, event),
            Work::Unmap(mapping) if mapping.writes => self.through_svm_mapping(mapping, CL_MAP_WRITE, host, event),
            _ => Ok(()),
        }
    }

    fn through_svm_mapping(
        &self,
        mapping: &Mapping,
        flags: cl_map_flags,
        host: &mut [u8],
        event: *mut cl_event,
    ) -> Coded<()> {
        let start = self.svm_pointer(mapping.memory, mapping.rect.span().start)?;
        check(cl!(self.api, clEnqueueSVMMap(self.queue, CL_TRUE, flags, start, host.len(), 0, null(), null_mut())))?;
        #[allow(unsafe_code)]
        // SAFETY: the driver has just mapped these bytes, for us alone.
        let mapped = unsafe { std::slice::from_raw_parts_mut(start.cast::<u8>(), host.len()) };
        if flags == CL_MAP_READ {
            host.copy_from_slice(mapped)
        } else {
            mapped.copy_from_slice(host)
        }
        check(cl!(self.api, clEnqueueSVMUnmap(self.queue, start, 0, null(), event)))
    }

    /// Tells the driver of the blocks that a kernel may reach through the pointers that it loads.
    pub(super) fn declare_svm(&self, kernel: cl_kernel, blocks: &[MemoryId]) -> Coded<()> {
        let pointers = blocks.iter().map(|&block| self.svm_pointer(block, 0)).collect::<Coded<Vec<_>>>()?;
        if pointers.is_empty() {
            return Ok(());
        }
        let size = size_of_val(&pointers[..]);
        check(cl!(self.api, clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, size, pointers.as_ptr().cast())))
    }
}
