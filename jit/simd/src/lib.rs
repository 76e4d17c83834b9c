//! Sixteen 32-bit lanes on the vector instructions of the current [`InstructionSet`].
//!
//! The portable SIMD crates lack masked loads and stores, and the compiler's own vectorising of bit
//! masks is poor. Code that is generic over [`Cpu`] must be `#[inline(always)]` and keep its vector
//! operations out of closures, so that it is compiled with the features of its [`widest!`] caller.
#![allow(unsafe_code)]

mod instruction_set;
mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use instruction_set::InstructionSet;
pub use portable::Portable;
#[cfg(target_arch = "x86_64")]
pub use x86::{Avx2, Avx512};

pub const LANES: usize = 16;
pub type Chunk = [i32; LANES];

/// Two vectors' worth.
pub const PICKED_BYTES: usize = 2 * size_of::<Chunk>();

/// Each lane's own number.
pub const IOTA: Chunk = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/// A vector of one instruction set. Only [`widest!`] should name an implementation, as it tests for it.
pub trait Cpu: Copy {
    fn new(lanes: Chunk) -> Self;
    fn lanes(self) -> Chunk;
    fn splat(value: i32) -> Self;
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    /// Each lane by its own count, which is below 32. Zeros come in.
    fn shift_left(self, counts: Self) -> Self;
    fn shift_right(self, counts: Self) -> Self;
    fn equal(self, other: Self) -> u16;
    fn less(self, other: Self) -> u16;
    /// The lanes of `mask` from `self`, and the rest from `other`.
    fn blend(self, mask: u16, other: Self) -> Self;
    fn least(self) -> i32;
    fn greatest(self) -> i32;
    fn or_all(self) -> i32;

    /// # Safety
    /// The lanes of `mask` are valid for writes; no alignment is needed.
    unsafe fn store_masked(self, to: *mut Chunk, mask: u16);

    /// Whether `pick_words` is quicker than loading lane by lane.
    const PICKS: bool = false;

    /// Gives each lane the word with its number, modulo 32, of [`PICKED_BYTES`] of which those from `bytes` on are 0.
    ///
    /// # Safety
    /// `bytes` bytes, and at most `PICKED_BYTES`, are valid for reads; no alignment is needed.
    unsafe fn pick_words(start: *const u8, bytes: usize, numbers: Self) -> Self {
        let mut words = [0; 2 * LANES];
        // SAFETY: as the caller promises.
        unsafe { start.copy_to_nonoverlapping(words.as_mut_ptr().cast(), bytes) }
        Self::new(numbers.lanes().map(|number| words[number as usize % words.len()]))
    }
}

macro_rules! prefetcher {
    ($(#[$doc:meta])* $name:ident, $hint:ident) => {
        $(#[$doc])*
        #[inline(always)]
        pub fn $name(address: *const u8) {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: a prefetch never faults, and every x86-64 CPU has it.
            unsafe {
                std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::$hint }>(address.cast());
            }
            #[cfg(not(target_arch = "x86_64"))]
            let _ = address;
        }
    };
}

prefetcher!(
    /// Asks for the cache line of an address, which need not be valid.
    prefetch,
    _MM_HINT_T0
);
prefetcher!(
    /// As `prefetch`, but into the second cache, which can wait for more lines at once.
    prefetch_for_later,
    _MM_HINT_T1
);

/// As `prefetch`, for a line that another thread may hold and that is about to be written.
#[inline(always)]
pub fn prefetch_to_write(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and a CPU that lacks this one ignores it.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, preserves_flags, readonly));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Compiles a function body for each instruction set, with `C` naming its [`Cpu`], and evaluates to the
/// version for [`InstructionSet::current`], as an `unsafe extern "C" fn`.
#[macro_export]
macro_rules! widest {
    ($(<$cpu:ident>)? |$($arg:ident: $ty:ty),*| $(-> $result:ty)? $body:block) => {{
        unsafe extern "C" fn baseline($($arg: $ty),*) $(-> $result)? {
            $(type $cpu = $crate::Portable;)?
            $body
        }
        #[allow(unused_mut)]
        let mut best = baseline as unsafe extern "C" fn($($ty),*) $(-> $result)?;
        #[cfg(target_arch = "x86_64")]
        {
            #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
            unsafe extern "C" fn avx2($($arg: $ty),*) $(-> $result)? {
                $(type $cpu = $crate::Avx2;)?
                $body
            }
            #[target_feature(enable = "avx512f,avx512vl,avx512bw,avx512dq,bmi1,bmi2,lzcnt,popcnt")]
            unsafe extern "C" fn avx512($($arg: $ty),*) $(-> $result)? {
                $(type $cpu = $crate::Avx512;)?
                $body
            }
            match $crate::InstructionSet::current() {
                $crate::InstructionSet::Baseline => {}
                $crate::InstructionSet::Avx2 => best = avx2,
                $crate::InstructionSet::Avx512 => best = avx512,
            }
        }
        best
    }};
}

/// As [`widest!`], for a body that needs no `unsafe`. It evaluates to a safe `fn`, at the cost of one more jump a call.
#[macro_export]
macro_rules! widest_safe {
    ($(<$cpu:ident>)? |$($arg:ident: $ty:ty),*| $(-> $result:ty)? $body:block) => {{
        fn baseline($($arg: $ty),*) $(-> $result)? {
            $(type $cpu = $crate::Portable;)?
            $body
        }
        #[allow(unused_mut)]
        let mut best = baseline as fn($($ty),*) $(-> $result)?;
        #[cfg(target_arch = "x86_64")]
        {
            #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
            fn avx2($($arg: $ty),*) $(-> $result)? {
                $(type $cpu = $crate::Avx2;)?
                $body
            }
            #[target_feature(enable = "avx512f,avx512vl,avx512bw,avx512dq,bmi1,bmi2,lzcnt,popcnt")]
            fn avx512($($arg: $ty),*) $(-> $result)? {
                $(type $cpu = $crate::Avx512;)?
                $body
            }
            match $crate::InstructionSet::current() {
                $crate::InstructionSet::Baseline => {}
                // SAFETY: the current set is one that this CPU has.
                $crate::InstructionSet::Avx2 => best = |$($arg),*| unsafe { avx2($($arg),*) },
                // SAFETY: as above.
                $crate::InstructionSet::Avx512 => best = |$($arg),*| unsafe { avx512($($arg),*) },
            }
        }
        best
    }};
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    fn everything<C: Cpu>(a: Chunk, b: Chunk, mask: u16) -> (Vec<Chunk>, [i32; 5]) {
        let x = C::new(a);
        let y = C::new(b);
        let mut stored = b;
        // SAFETY: all lanes are valid.
        unsafe { x.store_masked(&raw mut stored, mask) }
        let vectors = [
            x.add(y),
            x.sub(y),
            x.mul(y),
            x.and(y),
            x.or(y),
            x.xor(y),
            x.min(y),
            x.max(y),
            x.blend(mask, y),
            C::splat(a[3]),
            x.shift_left(y.and(C::splat(31))),
            x.shift_right(y.and(C::splat(31))),
            // SAFETY: two chunks have that many bytes.
            unsafe { C::pick_words([a, b].as_ptr().cast(), usize::from(mask) % (PICKED_BYTES + 1), y) },
        ];
        let vectors: Vec<Chunk> = vectors.into_iter().map(C::lanes).chain([stored]).collect();
        (vectors, [x.equal(y).into(), x.less(y).into(), x.least(), x.greatest(), x.or_all()])
    }

    #[test]
    fn every_instruction_set_agrees() {
        for seed in 0..500i32 {
            let a = IOTA.map(|lane| (seed * 16 + lane).wrapping_mul(0x3c6e_f35f) >> (seed % 31));
            let b = IOTA.map(|lane| if lane % 3 == 0 { a[lane as usize] } else { a[15 - lane as usize] });
            let mask = seed.wrapping_mul(40503) as u16;
            let expected = everything::<Portable>(a, b, mask);
            for set in InstructionSet::available() {
                let actual = match set {
                    InstructionSet::Baseline => continue,
                    InstructionSet::Avx2 => everything::<Avx2>(a, b, mask),
                    InstructionSet::Avx512 => everything::<Avx512>(a, b, mask),
                };
                assert_eq!(actual, expected, "{seed} with {set}");
            }
        }
    }

    #[test]
    #[allow(improper_ctypes_definitions, reason = "only Rust calls it")]
    fn the_forced_set_is_the_one_that_runs() {
        for set in InstructionSet::available() {
            set.force().unwrap();
            let name_of_vector = widest!(<C> |name: &mut &str| { *name = std::any::type_name::<C>() });
            let mut name = "";
            // SAFETY: the body has no preconditions.
            unsafe { name_of_vector(&mut name) }
            assert!(name.ends_with(["Portable", "Avx2", "Avx512"][set as usize]), "{name} runs for {set}");
        }
    }
}
