//! `cl_mem_flags` that do not contradict each other.

use crate::Result;
use crate::bus::{BUS_ADDRESSABLE, EXTERNAL_PHYSICAL};
use opencl_sys::*;
use wavegrind_command::Access;

const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const HOST_POINTER: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

#[derive(Clone, Copy)]
pub struct Flags(cl_mem_flags);

impl Flags {
    pub fn new(bits: cl_mem_flags) -> Result<Self> {
        let unknown = bits & !(KERNEL_ACCESS | HOST_ACCESS | HOST_POINTER | BUS_ADDRESSABLE | EXTERNAL_PHYSICAL);
        ensure!(unknown == 0, CL_INVALID_VALUE, "the memory flags {unknown:#x} are unknown or not supported");
        let exclusive = [
            (KERNEL_ACCESS, "CL_MEM_READ_WRITE, CL_MEM_READ_ONLY and CL_MEM_WRITE_ONLY"),
            (HOST_ACCESS, "CL_MEM_HOST_READ_ONLY, CL_MEM_HOST_WRITE_ONLY and CL_MEM_HOST_NO_ACCESS"),
            (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR, "CL_MEM_USE_HOST_PTR and CL_MEM_ALLOC_HOST_PTR"),
            (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, "CL_MEM_USE_HOST_PTR and CL_MEM_COPY_HOST_PTR"),
        ];
        for (group, names) in exclusive {
            ensure!((bits & group).count_ones() <= 1, CL_INVALID_VALUE, "{names} exclude each other");
        }
        let excluded = [
            (BUS_ADDRESSABLE, CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR, "CL_MEM_BUS_ADDRESSABLE_AMD"),
            (
                EXTERNAL_PHYSICAL,
                HOST_POINTER | CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | BUS_ADDRESSABLE,
                "CL_MEM_EXTERNAL_PHYSICAL_AMD",
            ),
        ];
        for (flag, others, name) in excluded.into_iter().filter(|(flag, ..)| bits & flag != 0) {
            ensure!(bits & others == 0, CL_INVALID_VALUE, "{name} ({flag:#x}) excludes the flags {:#x}", bits & others);
        }
        Ok(Self(if bits == 0 { CL_MEM_READ_WRITE } else { bits }))
    }

    pub fn for_svm(bits: cl_svm_mem_flags) -> Result<Self> {
        let foreign = bits & !KERNEL_ACCESS;
        ensure!(foreign == 0, CL_INVALID_VALUE, "the flags {foreign:#x} do not apply to SVM");
        Self::new(bits)
    }

    /// The flags of a sub-buffer or image that asks for `bits` and shares this object's bytes.
    pub fn inherit(self, bits: cl_mem_flags) -> Result<Self> {
        let is_on_bus = Self::new(bits)?.is_on_bus() || self.is_on_bus();
        ensure!(
            !is_on_bus,
            CL_INVALID_VALUE,
            "a bus-addressable or external buffer shares its bytes with no other object"
        );
        ensure!(bits & HOST_POINTER == 0, CL_INVALID_VALUE, "the host pointer flags come from the parent buffer");
        let or_inherited = |group| if bits & group == 0 { self.0 & group } else { bits & group };
        let child = Self(or_inherited(KERNEL_ACCESS) | or_inherited(HOST_ACCESS) | self.0 & HOST_POINTER);
        let widens_kernels = self.access() != Access::ReadWrite && child.access() != self.access();
        let widens_host = child.host_reads() && !self.host_reads() || child.host_writes() && !self.host_writes();
        ensure!(
            !widens_kernels && !widens_host,
            CL_INVALID_VALUE,
            "the flags {bits:#x} allow access that the parent buffer's, {:#x}, forbid",
            self.0
        );
        Ok(child)
    }

    pub fn bits(self) -> cl_mem_flags {
        self.0
    }

    /// Whether it has any of these.
    pub fn has(self, bits: cl_mem_flags) -> bool {
        self.0 & bits != 0
    }

    pub fn is_on_bus(self) -> bool {
        self.has(BUS_ADDRESSABLE | EXTERNAL_PHYSICAL)
    }

    pub fn access(self) -> Access {
        match self.0 & KERNEL_ACCESS {
            _ if self.has(EXTERNAL_PHYSICAL) => Access::WriteOnly,
            CL_MEM_READ_ONLY => Access::ReadOnly,
            CL_MEM_WRITE_ONLY => Access::WriteOnly,
            _ => Access::ReadWrite,
        }
    }

    fn host_reads(self) -> bool {
        !self.has(CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS)
    }

    fn host_writes(self) -> bool {
        !self.has(CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)
    }

    /// For all that would fetch its bytes: a read, a copy and a map.
    pub fn check_not_external(self) -> Result<()> {
        let rule = "a CL_MEM_EXTERNAL_PHYSICAL_AMD buffer can only be written, and cannot be mapped";
        ensure!(!self.has(EXTERNAL_PHYSICAL), CL_INVALID_OPERATION, "{rule}");
        Ok(())
    }

    pub fn check_host_reads(self) -> Result<()> {
        self.check_not_external()?;
        let rule = "the host may not read an object made with CL_MEM_HOST_WRITE_ONLY or CL_MEM_HOST_NO_ACCESS";
        ensure!(self.host_reads(), CL_INVALID_OPERATION, "{rule}");
        Ok(())
    }

    pub fn check_host_writes(self) -> Result<()> {
        let rule = "the host may not write an object made with CL_MEM_HOST_READ_ONLY or CL_MEM_HOST_NO_ACCESS";
        ensure!(self.host_writes(), CL_INVALID_OPERATION, "{rule}");
        Ok(())
    }
}
