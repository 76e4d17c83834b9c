//! `cl_intel_unified_shared_memory`: its rules for allocating, freeing and asking.

use crate::heap::{BlockKind, BlockRequest};
use crate::platform::platform;
use crate::{Call, Context, Device, Handle, HostPointer, Info, Object, Properties, Result, info};
use opencl_sys::*;
use std::sync::Arc;
use wavegrind_command::Access;
use wavegrind_host_checks::BlockFamily;
use wavegrind_machine::Profile;
use wavegrind_machine::profile::USM_EXTENSION;

/// Every block starts on a page.
const MAX_ALIGNMENT: u32 = 4096;
const PLACEMENTS: cl_mem_alloc_flags_intel =
    CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;

pub(crate) fn device_info(profile: &Profile, name: cl_device_info) -> Option<Info> {
    let capabilities = match name {
        // There is no concurrent access: the host must leave a block alone while a kernel uses it.
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL
        | CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL
        | CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL
        | CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => {
            CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL
        }
        CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => 0,
        _ => return None,
    };
    profile.has_usm().then(|| capabilities.into())
}

pub(crate) fn check_supported(device: &Device) -> Result<()> {
    let profile = device.profile();
    ensure!(profile.has_usm(), CL_INVALID_OPERATION, "{} has no unified shared memory", profile.id);
    Ok(())
}

fn allocation_flags(kind: BlockKind, properties: Properties) -> Result<cl_mem_alloc_flags_intel> {
    let mut found = None;
    for [name, value] in properties.into_iter().flatten() {
        ensure!(name == CL_MEM_ALLOC_FLAGS_INTEL, CL_INVALID_PROPERTY, "the property {name:#x} is not supported");
        ensure!(found.replace(value).is_none(), CL_INVALID_PROPERTY, "CL_MEM_ALLOC_FLAGS_INTEL is given twice");
    }
    let flags = found.unwrap_or(0);
    let unknown = flags & !(PLACEMENTS | CL_MEM_ALLOC_WRITE_COMBINED_INTEL);
    let placements = flags & PLACEMENTS;
    ensure!(unknown == 0, CL_INVALID_PROPERTY, "{unknown:#x} is not an allocation flag");
    ensure!(placements != PLACEMENTS, CL_INVALID_PROPERTY, "the two initial placements exclude each other");
    let may_be_placed = kind == BlockKind::Shared;
    ensure!(placements == 0 || may_be_placed, CL_INVALID_PROPERTY, "only a shared allocation has an initial placement");
    Ok(flags)
}

impl Context {
    pub fn usm_allocate(
        &self,
        call: &Call,
        kind: BlockKind,
        device: Option<Arc<Device>>,
        properties: Properties,
        size: usize,
        alignment: u32,
    ) -> Result<*mut u8> {
        self.check_usm()?;
        device.iter().try_for_each(|device| self.check_has(device).and_then(|()| check_supported(device)))?;
        let flags = allocation_flags(kind, properties)?;
        ensure!(
            alignment == 0 || alignment.is_power_of_two() && alignment <= MAX_ALIGNMENT,
            CL_INVALID_VALUE,
            "the alignment is {alignment}, and must be 0 or a power of two up to {MAX_ALIGNMENT}"
        );
        let devices = device.as_ref().map_or(&self.devices[..], std::slice::from_ref);
        let devices = devices.iter().filter(|device| device.profile().has_usm());
        let limit = devices.clone().map(|device| device.profile().memory.max_allocation as usize).min().unwrap_or(0);
        crate::memory::check_allocation_size(size, limit)?;
        let devices = devices.map(|device| device.id).collect();
        if kind != BlockKind::Device {
            platform().scheduler.note_watcher();
        }
        call.report_all(platform().machine.check_extra_extension(USM_EXTENSION));
        let request =
            BlockRequest { kind, size, access: Access::ReadWrite, devices, device, flags, must_be_freed: true };
        self.heap.allocate(call, request).map_err(|error| match error.code() {
            CL_MEM_OBJECT_ALLOCATION_FAILURE => error.within(error!(CL_OUT_OF_RESOURCES, "cannot allocate")),
            _ => error,
        })
    }

    /// With `waits`, the commands that may use the block end first.
    pub fn usm_free(&self, call: &Call, pointer: HostPointer, waits: bool) -> Result<()> {
        if pointer.is_null() {
            return Ok(());
        }
        let Some(block) = self.heap.starting_at(pointer, BlockFamily::Usm) else {
            let unknown = || error!(CL_INVALID_VALUE, "the pointer is not the start of a USM block of this context");
            return Err(self.heap.find_freed(pointer.address()).map_or_else(unknown, |freed| freed.error()));
        };
        if waits {
            block.finish(call);
        }
        self.heap.free(call, &block)
    }

    pub fn usm_info(&self, pointer: HostPointer, name: cl_mem_info_intel) -> Result<Info> {
        let address = pointer.address();
        let block = self.heap.find(address).map(|(block, _)| block);
        let block = block.as_deref().filter(|block| block.contains(address) && block.kind.family() == BlockFamily::Usm);
        Ok(match name {
            CL_MEM_ALLOC_TYPE_INTEL => match block.map(|block| block.kind) {
                Some(BlockKind::Host) => CL_MEM_TYPE_HOST_INTEL,
                Some(BlockKind::Device) => CL_MEM_TYPE_DEVICE_INTEL,
                Some(BlockKind::Shared) => CL_MEM_TYPE_SHARED_INTEL,
                _ => CL_MEM_TYPE_UNKNOWN_INTEL,
            }
            .into(),
            CL_MEM_ALLOC_BASE_PTR_INTEL => block.map_or(0, |block| block.start).into(),
            CL_MEM_ALLOC_SIZE_INTEL => block.map_or(0, |block| block.size).into(),
            CL_MEM_ALLOC_DEVICE_INTEL => {
                block.and_then(|block| block.device.as_ref()).map_or(Handle::NULL, |device| device.handle()).into()
            }
            _ if u64::from(name) == CL_MEM_ALLOC_FLAGS_INTEL => block.map_or(0, |block| block.flags).into(),
            _ => return Err(info::unknown(name)),
        })
    }

    pub(crate) fn check_usm(&self) -> Result<()> {
        let has_usm = self.profiles().any(Profile::has_usm);
        ensure!(has_usm, CL_INVALID_OPERATION, "no device of the context has unified shared memory");
        Ok(())
    }
}
