//! Compares two lane arrays straight into a mask, which 128-bit code can only do four bits at a time.
#![allow(unsafe_code)]

use wavegrind_ir::MAX_LANES;
use wavegrind_simd::{Chunk, Cpu, LANES, widest};

type Lanes = [Chunk; MAX_LANES / LANES];

/// Stands for the lanes of a uniform side.
pub static ZEROS: Lanes = [[0; LANES]; MAX_LANES / LANES];

/// `a + x < b + y` in each lane, as signed numbers whose sums wrap.
pub fn less() -> unsafe extern "C" fn(*const Lanes, i32, *const Lanes, i32) -> u64 {
    widest!(<C> |a: *const Lanes, x: i32, b: *const Lanes, y: i32| -> u64 {
        // SAFETY: generated code passes lane arrays.
        let (a, b) = unsafe { (&*a, &*b) };
        let mut mask = 0;
        for chunk in 0..a.len() {
            mask |= u64::from(C::new(a[chunk]).add(C::splat(x)).less(C::new(b[chunk]).add(C::splat(y)))) << (chunk * LANES);
        }
        mask
    })
}

/// The same in 64 bits.
pub fn less_wide() -> unsafe extern "C" fn(*const [i32; MAX_LANES], i64, *const [i32; MAX_LANES], i64) -> u64 {
    widest!(<C> |a: *const [i32; MAX_LANES], x: i64, b: *const [i32; MAX_LANES], y: i64| -> u64 {
        // SAFETY: generated code passes lane arrays.
        let (a, b) = unsafe { (&*a, &*b) };
        let mut less = [0; MAX_LANES];
        for lane in 0..MAX_LANES {
            less[lane] = i32::from(x.wrapping_add(a[lane].into()) < y.wrapping_add(b[lane].into()));
        }
        let mut mask = 0;
        for (chunk, &less) in less.as_chunks().0.iter().enumerate() {
            mask |= u64::from(C::splat(0).less(C::new(less))) << (chunk * LANES);
        }
        mask
    })
}
