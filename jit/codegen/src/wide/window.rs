//! The memory that some loads of a burst read, which is tested once before the loop.

use crate::Place;
use std::ops::Range;

/// How the lanes of a window's loads lie.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spacing {
    /// All are in one place.
    Uniform,
    /// The summary at this frame offset must have regular chunks with this step.
    Strided { summary: u32, step: i32, is_wide: bool },
    /// Anyhow. The loop tests each lane's index.
    Gathered,
}

/// Loads that differ from its first one by constants.
pub struct Window {
    pub spacing: Spacing,
    /// The uniform parts of the first load's address. A gathered window leaves the addend to the loop.
    pub base: Place,
    pub addend: Place,
    pub scale: u32,
    pub is_signed: bool,
    /// What they touch, in bytes from where a lane of the first starts.
    pub bytes: Range<i32>,
    /// The least and the greatest that their addends differ from the first's.
    pub addends: [i32; 2],
    pub align: u32,
    pub skew: u32,
    /// As in their [`Binding`](crate::Binding)s.
    pub watchers: u32,
    pub roots: u64,
    /// Whether it is worth asking for what later wavefronts will read.
    pub looks_ahead: bool,
}

/// What the test leaves on the stack for the loop, by its offset in a window's record.
#[derive(Clone, Copy)]
pub enum Field {
    /// Where the index 0 would lie.
    Origin = 0,
    /// The same in the shadow, or in the memory itself if it has none.
    ShadowOrigin = 8,
    /// For a gathered window, the greatest index that lies inside.
    LastIndex = 16,
    /// A word of the shadow's bytes that stand for defined bits.
    Polarity = 20,
    /// A word with all bits set if it has a shadow, and else none.
    HasShadow = 24,
    /// How far ahead to prefetch.
    Ahead = 28,
}

pub const RECORD_BYTES: i32 = 32;

impl Field {
    /// Its offset on the stack.
    pub fn of(self, window: usize) -> i32 {
        window as i32 * RECORD_BYTES + self as i32
    }
}

impl Window {
    pub fn is_strided(&self) -> bool {
        matches!(self.spacing, Spacing::Strided { .. })
    }

    /// The bytes between neighbouring lanes, unless it is gathered.
    pub fn stride(&self) -> i32 {
        match self.spacing {
            Spacing::Strided { step, .. } => step * self.scale as i32,
            _ => 0,
        }
    }

    /// Whether its lanes lie close enough for a few prefetches to cover them.
    pub fn prefetches(&self) -> bool {
        self.looks_ahead && (1..=16).contains(&self.stride())
    }

    /// The part of its scale that an x86 address can apply.
    pub fn address_scale(&self) -> u32 {
        if matches!(self.scale, 1 | 2 | 4 | 8) { self.scale } else { 1 }
    }
}
