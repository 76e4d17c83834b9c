//! Shared virtual memory: blocks that the host and kernels reach at the same address.

use crate::mappings::OpenMappings;
use crate::memory::Flags;
use crate::platform::platform;
use crate::{Call, Context, HostPointer, Result, checks};
use opencl_sys::*;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;
use wavegrind_command::{Allocation, Command, Mapping, MemoryId, Residence};
use wavegrind_host_checks::Users;
use wavegrind_machine::Host;

/// What all device memory is aligned to.
const MAX_ALIGNMENT: u32 = 256;

pub(crate) struct Block {
    pub id: MemoryId,
    pub start: usize,
    pub size: usize,
    pub is_fine_grained: bool,
    pub users: Users,
    pub mappings: Mutex<OpenMappings<Mapping>>,
}

impl Drop for Block {
    fn drop(&mut self) {
        checks::forget(self.id);
        platform().discard("clSVMFree", &Command::Free(self.id));
    }
}

/// A context's blocks, by address.
#[derive(Default)]
pub(crate) struct Heap(Mutex<BTreeMap<usize, Arc<Block>>>);

impl Heap {
    /// The block that an address points into or just past, and the offset in it.
    pub fn find(&self, address: usize) -> Option<(Arc<Block>, usize)> {
        let blocks = self.0.lock();
        let (start, block) = blocks.range(..=address).next_back()?;
        (address - start <= block.size).then(|| (block.clone(), address - start))
    }

    /// Oldest first, which unlike their addresses is the same in every run.
    pub fn all(&self) -> Vec<Arc<Block>> {
        let mut blocks = Vec::from_iter(self.0.lock().values().cloned());
        blocks.sort_by_key(|block| block.id);
        blocks
    }

    /// Commands that use the block keep it until they end.
    pub fn remove(&self, pointer: HostPointer) -> Result<Option<Arc<Block>>> {
        let block = self.0.lock().remove(&pointer.address());
        let is_valid = block.is_some() || pointer.is_null();
        ensure!(is_valid, CL_INVALID_VALUE, "the pointer is not from clSVMAlloc in this context, or is already freed");
        Ok(block)
    }
}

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
        let is_fine_grained = flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0;
        let allocation = Allocation {
            memory: MemoryId(platform().new_id()),
            devices: self.devices.iter().map(|device| device.id).collect(),
            size,
            access,
            residence: Residence::Shared { fine_grain: is_fine_grained },
            image: None,
            contents: None,
        };
        let id = allocation.memory;
        platform().execute_in(call, &Command::Allocate(allocation), Host::None)?;
        let start = platform().machine.host_pointer(id)?;
        let users = Users::default();
        let block = Block { id, start: start.addr(), size, is_fine_grained, users, mappings: Mutex::default() };
        self.svm.0.lock().insert(block.start, Arc::new(block));
        Ok(start)
    }

    pub fn svm_free(&self, call: &Call, pointer: HostPointer) -> Result<()> {
        self.svm.remove(pointer)?.inspect(|block| block.users.check_free(|| call.origin()));
        Ok(())
    }
}
