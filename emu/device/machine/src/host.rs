//! What the host hands over beside a command.

use std::sync::Arc;
use wavegrind_engine::observer::Control;
use wavegrind_ir::Module;
use wavegrind_memory::Loan;

pub enum Host<'a> {
    None,
    /// The bytes that a write or an allocation takes.
    Source(&'a [u8]),
    /// The bytes that a read fills.
    Target(&'a mut [u8]),
    /// The memory for an allocation to live in.
    Lent(Loan),
    /// A build's result, which saves compiling its recipe again.
    Compiled(Arc<Module>),
    /// The address of a device allocation, or the one that a block had in a recorded run, on which pointers rely.
    Address(u64),
    /// How a launch is to run, and who sees it.
    Control(Control<'a>),
}
