//! Lane loops in AVX2 or AVX-512, which are wider than Cranelift's vectors.
//!
//! Each loop is a function `(frame, mask) -> whether it has done its work`, which Cranelift's code calls. All that it
//! reads and writes lies in the frame, but for the loads of a [burst](crate::plan::Burst).
//!
//! | Module | Job |
//! |---|---|
//! | [`lower`] | Turns instructions of the IR into a [`program`] of vector instructions, for one vector of lanes |
//! | [`opcodes`] | Those instructions, in both encodings |
//! | [`write`] | Gives them registers, and writes the loop round them and the tests of its windows before it |
//! | [`assembler`] | Encodes it |

mod assembler;
mod lower;
mod opcodes;
mod program;
#[cfg(test)]
mod tests;
mod window;
mod write;

use crate::plan::Move;
use crate::{Binding, Plan, Taint};
use assembler::Text;
use lower::{Care, Lowering};
use wavegrind_ir::Block;

/// What a loop is to do.
#[derive(Clone, Copy)]
pub struct Work<'a> {
    pub block: Block,
    /// Indices of the block's instructions.
    pub insts: &'a [usize],
    /// Lane arrays to write last.
    pub moves: &'a [Move],
}

/// The loops of one variant of a kernel.
pub struct Loops<'a> {
    plan: &'a Plan,
    taint: &'a Taint,
    bindings: &'a [Binding],
    text: Text,
}

impl<'a> Loops<'a> {
    /// They must lie at a multiple of this.
    pub const ALIGN: u64 = 64;

    pub fn new(plan: &'a Plan, taint: &'a Taint, bindings: &'a [Binding]) -> Self {
        Self { plan, taint, bindings, text: Text::default() }
    }

    /// Returns where the loop starts. `None` if it has an operation that is left to Cranelift.
    pub fn lane_loop(&mut self, work: Work) -> Option<u32> {
        let routine = Lowering::new(self.plan, self.taint, self.bindings, work, None)?.finish()?;
        write::function(&mut self.text, &routine, None)
    }

    /// The same for a burst. It has up to three forms, each of which passes on to the next what it cannot do.
    pub fn burst(&mut self, work: Work) -> Option<u32> {
        let lower = |care| Lowering::new(self.plan, self.taint, self.bindings, work, Some(care))?.finish();
        let quickest = lower(Care { expects_shapes: true, tests_shadows: false })?;
        let tests_shadows = self.taint.follows_memory() && !quickest.windows.is_empty();
        let mut next = None;
        if quickest.windows.iter().any(window::Window::is_strided) {
            let general = lower(Care { expects_shapes: false, tests_shadows })?;
            next = Some(write::function(&mut self.text, &general, next)?);
        }
        if tests_shadows {
            let shadowed = lower(Care { expects_shapes: true, tests_shadows })?;
            next = Some(write::function(&mut self.text, &shadowed, next)?);
        }
        write::function(&mut self.text, &quickest, next)
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.text.into_bytes()
    }
}
