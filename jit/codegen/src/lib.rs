//! Compiles kernels to masked lockstep vector code with Cranelift, and with an emitter of its own for lane loops
//! in vectors wider than Cranelift has.
//!
//! A [`Plan`] cuts each block into phases (scalar code, one loop over lanes, one call), and gives
//! every value that outlives its phase a place in the wavefront's frame. So between two phases a
//! wavefront's whole state is its frame, its mask and a resume point. Every [`Variant`] of a kernel
//! is compiled from the same plan, and a wavefront can move from one to another while it runs.
//!
//! Whatever is not arithmetic is a *site*: a call to a [`Handler`] that the engine supplies.

pub mod abi;
mod arithmetic;
mod code;
mod compare;
mod emit;
mod plan;
mod shadow_call;
mod summary;
mod taint;
mod target;
mod wide;
mod width;

pub use abi::{Handler, Place};
pub use code::{Binding, Code, Reached};
pub use plan::*;
pub use summary::{CHUNK, Shape, Summary};
pub use taint::{Taint, Variant, reads_memory};
