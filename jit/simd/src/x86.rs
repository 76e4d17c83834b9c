//! AVX2 and AVX-512.

use crate::{Chunk, Cpu, PICKED_BYTES};
use std::arch::x86_64::*;
use std::mem::transmute;

#[derive(Clone, Copy)]
pub struct Avx2([__m256i; 2]);

#[derive(Clone, Copy)]
pub struct Avx512(__m512i);

macro_rules! intrinsics {
    ($(fn $name:ident($($params:tt)*) -> $result:ty { $body:expr })*) => {$(
        #[inline(always)]
        fn $name($($params)*) -> $result {
            // SAFETY: `widest!` names this type only where the CPU has its instructions, and any bits are valid lanes.
            unsafe { $body }
        }
    )*};
}

impl Cpu for Avx512 {
    intrinsics! {
        fn new(lanes: Chunk) -> Self { Self(transmute::<Chunk, __m512i>(lanes)) }
        fn lanes(self) -> Chunk { transmute::<__m512i, Chunk>(self.0) }
        fn splat(value: i32) -> Self { Self(_mm512_set1_epi32(value)) }
        fn add(self, other: Self) -> Self { Self(_mm512_add_epi32(self.0, other.0)) }
        fn sub(self, other: Self) -> Self { Self(_mm512_sub_epi32(self.0, other.0)) }
        fn mul(self, other: Self) -> Self { Self(_mm512_mullo_epi32(self.0, other.0)) }
        fn and(self, other: Self) -> Self { Self(_mm512_and_si512(self.0, other.0)) }
        fn or(self, other: Self) -> Self { Self(_mm512_or_si512(self.0, other.0)) }
        fn xor(self, other: Self) -> Self { Self(_mm512_xor_si512(self.0, other.0)) }
        fn min(self, other: Self) -> Self { Self(_mm512_min_epi32(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(_mm512_max_epi32(self.0, other.0)) }
        fn shift_left(self, counts: Self) -> Self { Self(_mm512_sllv_epi32(self.0, counts.0)) }
        fn shift_right(self, counts: Self) -> Self { Self(_mm512_srlv_epi32(self.0, counts.0)) }
        fn equal(self, other: Self) -> u16 { _mm512_cmpeq_epi32_mask(self.0, other.0) }
        fn less(self, other: Self) -> u16 { _mm512_cmplt_epi32_mask(self.0, other.0) }
        fn blend(self, mask: u16, other: Self) -> Self { Self(_mm512_mask_blend_epi32(mask, other.0, self.0)) }
        fn least(self) -> i32 { _mm512_reduce_min_epi32(self.0) }
        fn greatest(self) -> i32 { _mm512_reduce_max_epi32(self.0) }
        fn or_all(self) -> i32 { _mm512_reduce_or_epi32(self.0) }
    }

    #[inline(always)]
    unsafe fn store_masked(self, to: *mut Chunk, mask: u16) {
        // SAFETY: as the caller promises.
        unsafe { _mm512_mask_storeu_epi32(to.cast(), mask, self.0) }
    }

    const PICKS: bool = true;

    #[inline(always)]
    unsafe fn pick_words(start: *const u8, bytes: usize, numbers: Self) -> Self {
        const HALF: usize = size_of::<Chunk>();
        // SAFETY: as the caller promises; masked bytes are not read.
        unsafe {
            if bytes == PICKED_BYTES {
                let [low, high] = start.cast::<[__m512i; 2]>().read_unaligned();
                return Self(_mm512_permutex2var_epi32(low, numbers.0, high));
            }
            let low = _mm512_maskz_loadu_epi8(_bzhi_u64(u64::MAX, bytes as u32), start.cast());
            let rest = _bzhi_u64(u64::MAX, bytes.saturating_sub(HALF) as u32);
            let high = _mm512_maskz_loadu_epi8(rest, start.wrapping_add(HALF).cast());
            Self(_mm512_permutex2var_epi32(low, numbers.0, high))
        }
    }
}

macro_rules! halves {
    ($op:ident, $a:expr, $b:expr) => {
        Avx2([$op($a.0[0], $b.0[0]), $op($a.0[1], $b.0[1])])
    };
}

macro_rules! reduce {
    ($wide:ident, $op:ident, $a:expr) => {{
        let eight = $wide($a.0[0], $a.0[1]);
        let four = $op(_mm256_castsi256_si128(eight), _mm256_extracti128_si256::<1>(eight));
        let two = $op(four, _mm_shuffle_epi32::<0b1110>(four));
        _mm_cvtsi128_si32($op(two, _mm_shuffle_epi32::<1>(two)))
    }};
}

impl Avx2 {
    intrinsics! {
        fn bits(self) -> u16 {
            (_mm256_movemask_ps(_mm256_castsi256_ps(self.0[0])) | _mm256_movemask_ps(_mm256_castsi256_ps(self.0[1])) << 8) as u16
        }
        fn expand(mask: u16) -> Self {
            halves!(_mm256_srav_epi32, halves!(_mm256_sllv_epi32, Self::splat(mask.into()), Self::splat(31).sub(Self::new(crate::IOTA))), Self::splat(31))
        }
    }
}

impl Cpu for Avx2 {
    intrinsics! {
        fn new(lanes: Chunk) -> Self { Self(transmute::<Chunk, [__m256i; 2]>(lanes)) }
        fn lanes(self) -> Chunk { transmute::<[__m256i; 2], Chunk>(self.0) }
        fn splat(value: i32) -> Self { Self([_mm256_set1_epi32(value); 2]) }
        fn add(self, other: Self) -> Self { halves!(_mm256_add_epi32, self, other) }
        fn sub(self, other: Self) -> Self { halves!(_mm256_sub_epi32, self, other) }
        fn mul(self, other: Self) -> Self { halves!(_mm256_mullo_epi32, self, other) }
        fn and(self, other: Self) -> Self { halves!(_mm256_and_si256, self, other) }
        fn or(self, other: Self) -> Self { halves!(_mm256_or_si256, self, other) }
        fn xor(self, other: Self) -> Self { halves!(_mm256_xor_si256, self, other) }
        fn min(self, other: Self) -> Self { halves!(_mm256_min_epi32, self, other) }
        fn max(self, other: Self) -> Self { halves!(_mm256_max_epi32, self, other) }
        fn shift_left(self, counts: Self) -> Self { halves!(_mm256_sllv_epi32, self, counts) }
        fn shift_right(self, counts: Self) -> Self { halves!(_mm256_srlv_epi32, self, counts) }
        fn equal(self, other: Self) -> u16 { halves!(_mm256_cmpeq_epi32, self, other).bits() }
        fn less(self, other: Self) -> u16 { halves!(_mm256_cmpgt_epi32, other, self).bits() }
        fn least(self) -> i32 { reduce!(_mm256_min_epi32, _mm_min_epi32, self) }
        fn greatest(self) -> i32 { reduce!(_mm256_max_epi32, _mm_max_epi32, self) }
        fn or_all(self) -> i32 { reduce!(_mm256_or_si256, _mm_or_si128, self) }
    }

    #[inline(always)]
    fn blend(self, mask: u16, other: Self) -> Self {
        self.xor(other).and(Self::expand(mask)).xor(other)
    }

    #[inline(always)]
    unsafe fn store_masked(self, to: *mut Chunk, mask: u16) {
        let to = to.cast::<i32>();
        let mask = Self::expand(mask);
        // SAFETY: as the caller promises.
        unsafe {
            _mm256_maskstore_epi32(to, mask.0[0], self.0[0]);
            _mm256_maskstore_epi32(to.wrapping_add(8), mask.0[1], self.0[1]);
        }
    }
}
