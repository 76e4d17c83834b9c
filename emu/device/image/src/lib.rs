//! Image formats, layouts and sampling.
//!
//! Four channels travel as `[u32; 4]`, in RGBA order: the bits of floats or integers, as the format has it.
//! The work is done for `N` lanes at a time, in loops that vectorise where they are inlined.
#![forbid(unsafe_code)]

mod colour;
mod format;
mod layout;
mod sample;
pub mod sampler;
mod texel;

pub use format::*;
pub use layout::*;
pub use sample::*;
pub use texel::texel_bytes;
pub use wavegrind_ir::ImageKind;

/// For each lane, four channels, or a texel's bytes as little-endian words.
pub type Quad<const N: usize> = [[u32; N]; 4];

/// As `map`, which the compiler does not always inline.
#[inline(always)]
fn each<T: Copy, U: Copy + Default, const N: usize>(lanes: &[T; N], change: impl Fn(T) -> U) -> [U; N] {
    let mut changed = [U::default(); N];
    for lane in 0..N {
        changed[lane] = change(lanes[lane]);
    }
    changed
}
