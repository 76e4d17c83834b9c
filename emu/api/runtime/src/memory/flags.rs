//! `cl_mem_flags` that do not contradict each other.

use crate::Result;
use opencl_sys::{cl_mem_flags, cl_svm_mem_flags};
use wavegrind_arguments::MemFlags;
use wavegrind_command::{Access, Residence};

const KERNEL_ACCESS: MemFlags = MemFlags::READ_WRITE.union(MemFlags::WRITE_ONLY).union(MemFlags::READ_ONLY);
const HOST_ACCESS: MemFlags = MemFlags::HOST_WRITE_ONLY.union(MemFlags::HOST_READ_ONLY).union(MemFlags::HOST_NO_ACCESS);
const HOST_POINTER: MemFlags = MemFlags::USE_HOST_PTR.union(MemFlags::ALLOC_HOST_PTR).union(MemFlags::COPY_HOST_PTR);

#[derive(Clone, Copy)]
pub struct Flags(MemFlags);

impl Flags {
    pub fn new(bits: cl_mem_flags) -> Result<Self> {
        let unknown = bits & !MemFlags::all().bits();
        ensure!(unknown == 0, CL_INVALID_VALUE, "the memory flags {unknown:#x} are unknown or not supported");
        let given = MemFlags::from_bits_retain(bits);
        let exclusive = [
            (KERNEL_ACCESS, "CL_MEM_READ_WRITE, CL_MEM_READ_ONLY and CL_MEM_WRITE_ONLY"),
            (HOST_ACCESS, "CL_MEM_HOST_READ_ONLY, CL_MEM_HOST_WRITE_ONLY and CL_MEM_HOST_NO_ACCESS"),
            (MemFlags::USE_HOST_PTR | MemFlags::ALLOC_HOST_PTR, "CL_MEM_USE_HOST_PTR and CL_MEM_ALLOC_HOST_PTR"),
            (MemFlags::USE_HOST_PTR | MemFlags::COPY_HOST_PTR, "CL_MEM_USE_HOST_PTR and CL_MEM_COPY_HOST_PTR"),
        ];
        for (group, names) in exclusive {
            ensure!((given & group).iter().count() <= 1, CL_INVALID_VALUE, "{names} exclude each other");
        }
        let excluded = [
            (
                MemFlags::PERSISTENT,
                MemFlags::USE_HOST_PTR
                    | MemFlags::ALLOC_HOST_PTR
                    | MemFlags::BUS_ADDRESSABLE
                    | MemFlags::EXTERNAL_PHYSICAL,
                "CL_MEM_USE_PERSISTENT_MEM_AMD",
            ),
            (
                MemFlags::BUS_ADDRESSABLE,
                MemFlags::USE_HOST_PTR | MemFlags::ALLOC_HOST_PTR,
                "CL_MEM_BUS_ADDRESSABLE_AMD",
            ),
            (
                MemFlags::EXTERNAL_PHYSICAL,
                HOST_POINTER | MemFlags::READ_WRITE | MemFlags::READ_ONLY | MemFlags::BUS_ADDRESSABLE,
                "CL_MEM_EXTERNAL_PHYSICAL_AMD",
            ),
        ];
        for (flag, others, name) in excluded.into_iter().filter(|&(flag, ..)| given.contains(flag)) {
            let clashing = given & others;
            ensure!(clashing.is_empty(), CL_INVALID_VALUE, "{name} ({flag:#x}) excludes the flags {clashing:#x}");
        }
        Ok(Self(if given.is_empty() { MemFlags::READ_WRITE } else { given }))
    }

    pub fn for_svm(bits: cl_svm_mem_flags) -> Result<Self> {
        let foreign = bits & !KERNEL_ACCESS.bits();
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
        let given = MemFlags::from_bits_retain(bits);
        ensure!(
            !given.intersects(HOST_POINTER),
            CL_INVALID_VALUE,
            "the host pointer flags come from the parent buffer"
        );
        let or_inherited = |group| if given.intersects(group) { given & group } else { self.0 & group };
        let child = Self(or_inherited(KERNEL_ACCESS) | or_inherited(HOST_ACCESS) | (self.0 & HOST_POINTER));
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
        self.0.bits()
    }

    /// Whether it has any of these.
    pub fn has(self, flags: MemFlags) -> bool {
        self.0.intersects(flags)
    }

    pub fn residence(self, host_address: usize) -> Residence {
        self.0.residence(host_address)
    }

    pub fn is_on_bus(self) -> bool {
        self.has(MemFlags::BUS_ADDRESSABLE | MemFlags::EXTERNAL_PHYSICAL)
    }

    pub fn access(self) -> Access {
        if self.has(MemFlags::EXTERNAL_PHYSICAL) { Access::WriteOnly } else { self.0.access() }
    }

    fn host_reads(self) -> bool {
        !self.has(MemFlags::HOST_WRITE_ONLY | MemFlags::HOST_NO_ACCESS)
    }

    fn host_writes(self) -> bool {
        !self.has(MemFlags::HOST_READ_ONLY | MemFlags::HOST_NO_ACCESS)
    }

    /// For all that would fetch its bytes: a read, a copy and a map.
    pub fn check_not_external(self) -> Result<()> {
        let rule = "a CL_MEM_EXTERNAL_PHYSICAL_AMD buffer can only be written, and cannot be mapped";
        ensure!(!self.has(MemFlags::EXTERNAL_PHYSICAL), CL_INVALID_OPERATION, "{rule}");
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
