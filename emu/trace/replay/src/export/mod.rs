//! Parts of a trace, in forms that other tools take.

mod gaps;
mod pointers;
mod program;
mod timeline;

pub use gaps::{runs_by_definedness, uses_undefined_bits};
pub use pointers::check_holds_no_pointers;
pub use program::c_program;
pub use timeline::timeline;
