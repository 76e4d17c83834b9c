//! What a debugger needs: a kernel's statements and variables, and a group's state between two statements.
//!
//! Both speak of the kernel as it is planned for [`Detail::Debug`](crate::observer::Detail), where every variable is in memory.

mod inspector;
mod symbols;

pub use inspector::{Home, Inspector, Placed, private_byte};
pub use symbols::{Point, Statement, Symbols, Variable};
