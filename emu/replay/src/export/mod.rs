//! Parts of a trace, in forms that other tools take.

mod program;
mod timeline;

pub use program::c_program;
pub use timeline::timeline;
