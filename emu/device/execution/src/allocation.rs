//! The pieces of memory that a launch can reach.

use crate::AccessKind;
use std::sync::Arc;
use wavegrind_analysis::{Root, Usage};
use wavegrind_image::ImageLayout;
use wavegrind_ir::Space;
use wavegrind_memory::Storage;

/// A buffer, an image or a variable. It stays the same for a whole launch.
#[derive(Clone)]
pub struct Allocation {
    pub root: Root,
    pub space: Space,
    pub backing: Backing,
    pub size: u64,
    /// The device address of its first byte.
    pub address: u64,
    pub readable: bool,
    pub writable: bool,
    /// What the kernel may do with it.
    pub usage: Usage,
    pub image: Option<ImageLayout>,
}

/// Where an allocation's bytes are.
#[derive(Clone)]
pub enum Backing {
    /// It is the null pointer's.
    None,
    /// At an offset in a storage.
    Storage(Arc<Storage>, usize),
    /// At an offset in the group's local memory.
    Local(usize),
    /// At an offset in the wavefront's frame.
    Private(u32),
}

impl Allocation {
    /// How far into its storage it starts, if it has one.
    pub fn start(&self) -> usize {
        if let Backing::Storage(_, start) = self.backing { start } else { 0 }
    }

    #[inline]
    pub fn is_local(&self) -> bool {
        matches!(self.backing, Backing::Local(_))
    }

    /// Whether its flags allow an access. Cards do not enforce them, and we do so only where we must.
    #[inline]
    pub fn allows(&self, kind: AccessKind) -> bool {
        (self.readable || !kind.reads()) && (self.writable || !kind.writes())
    }

    /// Whether forbidden writes must be left out: the host may have made its own memory read-only.
    pub(crate) fn drops_writes(&self) -> bool {
        !self.writable && matches!(&self.backing, Backing::Storage(storage, _) if storage.host_writes_directly())
    }
}

/// What a pointer points at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PointerTarget {
    /// 0 if it points into none. The offset is then its device address.
    pub allocation: usize,
    pub offset: i64,
}

impl PointerTarget {
    #[inline]
    pub fn plus(self, bytes: usize) -> Self {
        Self { offset: self.offset.wrapping_add(bytes as i64), ..self }
    }
}
