//! The flag sets that say something of a command.

use bitflags::bitflags;
use opencl_sys::*;
use wavegrind_command::{Access, Mapping, MemoryId, Rect, Residence, Work};

const PAGE: usize = 4096;

bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct MemFlags: cl_mem_flags {
        const READ_WRITE = CL_MEM_READ_WRITE;
        const WRITE_ONLY = CL_MEM_WRITE_ONLY;
        const READ_ONLY = CL_MEM_READ_ONLY;
        const USE_HOST_PTR = CL_MEM_USE_HOST_PTR;
        const ALLOC_HOST_PTR = CL_MEM_ALLOC_HOST_PTR;
        const COPY_HOST_PTR = CL_MEM_COPY_HOST_PTR;
        const HOST_WRITE_ONLY = CL_MEM_HOST_WRITE_ONLY;
        const HOST_READ_ONLY = CL_MEM_HOST_READ_ONLY;
        const HOST_NO_ACCESS = CL_MEM_HOST_NO_ACCESS;
        /// `CL_MEM_USE_PERSISTENT_MEM_AMD`: memory on the card that the host can map with no copy.
        const PERSISTENT = 1 << 6;
        /// Of `cl_amd_bus_addressable_memory`, as is the next.
        const BUS_ADDRESSABLE = 1 << 30;
        const EXTERNAL_PHYSICAL = 1 << 31;
    }

    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct MapFlags: cl_map_flags {
        const READ = CL_MAP_READ;
        const WRITE = CL_MAP_WRITE;
        const WRITE_INVALIDATE_REGION = CL_MAP_WRITE_INVALIDATE_REGION;
    }

    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct MigrationFlags: cl_mem_migration_flags {
        const HOST = CL_MIGRATE_MEM_OBJECT_HOST;
        const CONTENT_UNDEFINED = CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    }
}

impl MemFlags {
    pub fn access(self) -> Access {
        match self & (Self::READ_ONLY | Self::WRITE_ONLY) {
            Self::READ_ONLY => Access::ReadOnly,
            Self::WRITE_ONLY => Access::WriteOnly,
            _ => Access::ReadWrite,
        }
    }

    /// `host_address` is that of the call's host pointer.
    pub fn residence(self, host_address: usize) -> Residence {
        match self & (Self::USE_HOST_PTR | Self::ALLOC_HOST_PTR) {
            Self::USE_HOST_PTR => Residence::Host { page_offset: host_address % PAGE },
            Self::ALLOC_HOST_PTR => Residence::Pinned,
            _ => Residence::Device,
        }
    }
}

impl From<Access> for MemFlags {
    fn from(access: Access) -> Self {
        match access {
            Access::ReadWrite => Self::READ_WRITE,
            Access::ReadOnly => Self::READ_ONLY,
            Access::WriteOnly => Self::WRITE_ONLY,
        }
    }
}

impl MapFlags {
    pub fn mapping(self, memory: MemoryId, rect: Rect) -> Mapping {
        // Drivers take no flags to mean both.
        Mapping { memory, rect, reads: self.is_empty() || self.contains(Self::READ), writes: self != Self::READ }
    }
}

impl MigrationFlags {
    pub fn work(self, memories: Vec<MemoryId>) -> Work {
        let to_host = self.contains(Self::HOST);
        match self.contains(Self::CONTENT_UNDEFINED) {
            true => Work::Discard { memories, to_host },
            false => Work::Migrate { memories, to_host },
        }
    }
}
