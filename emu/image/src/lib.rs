//! Image formats, layouts and sampling.
//!
//! Four channels travel as `[u32; 4]`, in RGBA order: the bits of floats or integers, as the format has it.
#![forbid(unsafe_code)]

mod format;
mod layout;
mod sample;
mod texel;

pub use format::*;
pub use layout::*;
pub use sample::*;
pub use wavegrind_ir::ImageKind;
