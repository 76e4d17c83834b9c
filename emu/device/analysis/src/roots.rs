//! Where a kernel's pointers start from.

use cranelift_entity::EntityRef;
use wavegrind_passes::pointer::Object;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    Object(Object),
    /// By the source's numbering.
    Param(usize),
    /// Memory that only pointers loaded from memory can reach: SVM blocks.
    Indirect,
}

/// A set of roots in one word. In a kernel that has very many, some share a bit.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct RootSet(pub u64);

impl RootSet {
    pub const ALL: Self = Self(u64::MAX);

    pub fn of(root: Root) -> Self {
        let bit = match root {
            Root::Param(number) => number % 31,
            Root::Indirect => 31,
            Root::Object(Object::Slot(slot)) => 32 + slot.index() % 16,
            Root::Object(Object::Global(global)) => 48 + global.index() % 16,
        };
        Self(1 << bit)
    }

    #[inline(always)]
    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl FromIterator<Root> for RootSet {
    fn from_iter<I: IntoIterator<Item = Root>>(roots: I) -> Self {
        Self(roots.into_iter().fold(0, |bits, root| bits | Self::of(root).0))
    }
}
