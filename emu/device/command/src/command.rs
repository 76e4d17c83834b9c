//! The commands, and the ids by which they name things.

use crate::{Grid, Recipe, Rect};
use std::sync::Arc;
use wavegrind_image::ImageLayout;

/// A device's position in the platform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DeviceId(pub usize);

/// A buffer, sub-buffer, image, or block of SVM or USM. Ids are never used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MemoryId(pub u64);

/// A program, as built once for one device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProgramId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct QueueId(pub u64);

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// Takes the first contents from the host, if it has any.
    Allocate(Allocation),
    View(View),
    Free(MemoryId),
    Build {
        program: ProgramId,
        device: DeviceId,
        recipe: Arc<Recipe>,
    },
    Unload(ProgramId),
    /// Work that went through a queue.
    Run {
        device: DeviceId,
        queue: QueueId,
        work: Work,
    },
}

/// What kernels may do with a memory object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    ReadWrite,
    ReadOnly,
    WriteOnly,
}

/// Where an allocation lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Residence {
    Device,
    /// Host memory that the driver allocates: `CL_MEM_ALLOC_HOST_PTR`.
    Pinned,
    /// The program's own memory: `CL_MEM_USE_HOST_PTR`. Drivers care how its address is aligned.
    Host {
        page_offset: usize,
    },
    /// Shared virtual memory.
    Shared {
        fine_grain: bool,
    },
    /// On one card, and named by pointers that the host cannot follow: USM's device allocations.
    DevicePointer,
}

impl Residence {
    /// Whether the program names it by its address, and not by a handle.
    pub fn is_addressed(self) -> bool {
        matches!(self, Self::Shared { .. } | Self::DevicePointer)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Allocation {
    pub memory: MemoryId,
    /// The devices that can reach it.
    pub devices: Vec<DeviceId>,
    pub size: usize,
    pub access: Access,
    pub residence: Residence,
    pub image: Option<ImageLayout>,
    /// Where the first contents lie in the host's bytes, and where they go.
    pub contents: Option<Transfer>,
}

/// A memory object that shares another's bytes: a sub-buffer, an image made from a buffer, or a buffer in SVM.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    pub memory: MemoryId,
    pub parent: MemoryId,
    pub offset: usize,
    pub size: usize,
    pub access: Access,
    pub image: Option<ImageLayout>,
}

/// How the program described a transfer, which decides the route that a driver takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Linear,
    Rect,
    Image,
    Svm,
}

/// Two rectangles of one extent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub form: Form,
    pub source: Rect,
    pub target: Rect,
    /// The default unless one side is a host pointer.
    pub host: HostMemory,
}

impl Transfer {
    pub fn new(form: Form, source: Rect, target: Rect) -> Self {
        Self { form, source, target, host: HostMemory::default() }
    }
}

/// What a driver sees in a host pointer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HostMemory {
    /// Its address, modulo 16.
    pub misalignment: u8,
    /// Whether it points into a memory object that lives in host memory.
    pub pinned: bool,
}

/// A part of a memory object that the host may touch directly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mapping {
    pub memory: MemoryId,
    pub rect: Rect,
    pub reads: bool,
    pub writes: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Work {
    /// From the host's bytes.
    Write {
        target: MemoryId,
        transfer: Transfer,
    },
    /// Into the host's bytes.
    Read {
        source: MemoryId,
        transfer: Transfer,
    },
    Copy {
        source: MemoryId,
        target: MemoryId,
        transfer: Transfer,
    },
    /// Repeats a pattern over each row. For an image the pattern is one texel, packed from `color`.
    Fill {
        target: MemoryId,
        rect: Rect,
        pattern: Vec<u8>,
        color: Option<[u32; 4]>,
    },
    Map(Mapping),
    Unmap(Mapping),
    Migrate {
        memories: Vec<MemoryId>,
        to_host: bool,
    },
    /// A migration that leaves the contents undefined.
    Discard {
        memories: Vec<MemoryId>,
        to_host: bool,
    },
    Launch(Launch),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    /// A scalar, vector or record.
    Bytes(Vec<u8>),
    /// A buffer or an image. The offset is 0 unless it is a pointer to a block. One before the start wraps round.
    Memory {
        memory: MemoryId,
        offset: usize,
    },
    Null,
    /// This many bytes of local memory.
    Local(u64),
    /// `CLK_*` bits.
    Sampler(u32),
    /// A pointer into no block, which is a fault only if the kernel follows it.
    Stray(u64),
}

impl Argument {
    pub fn memory(&self) -> Option<MemoryId> {
        if let Self::Memory { memory, .. } = *self { Some(memory) } else { None }
    }

    pub fn local_bytes(&self) -> Option<u64> {
        if let Self::Local(size) = *self { Some(size) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub program: ProgramId,
    pub kernel: Arc<str>,
    pub grid: Grid,
    pub arguments: Vec<Argument>,
    /// Blocks that the kernel may reach through pointers that it loads.
    pub indirect: Vec<MemoryId>,
}
