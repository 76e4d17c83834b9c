//! The kinds of memory that fence flags name. Each has a happens-before relation of its own.

use wavegrind_execution::Allocation;
use wavegrind_ir::fence;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MemoryKind {
    Local,
    Global,
    Image,
}

impl MemoryKind {
    pub fn of(allocation: &Allocation) -> Self {
        match allocation.image {
            Some(_) => Self::Image,
            None if allocation.is_local() => Self::Local,
            None => Self::Global,
        }
    }

    pub fn flag(self) -> u32 {
        match self {
            Self::Local => fence::LOCAL,
            Self::Global => fence::GLOBAL,
            Self::Image => fence::IMAGE,
        }
    }

    pub fn named_by(flags: u32) -> impl Iterator<Item = Self> {
        [Self::Local, Self::Global, Self::Image].into_iter().filter(move |memory| flags & memory.flag() != 0)
    }

    /// Picks its own from a vocabulary's words for the three kinds.
    pub fn choose(self, [local, global, image]: [&'static str; 3]) -> &'static str {
        match self {
            Self::Local => local,
            Self::Global => global,
            Self::Image => image,
        }
    }
}
