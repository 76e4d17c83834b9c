//! The host may have changed the floating-point mode, and results must not depend on that.
#![allow(unsafe_code)]

use std::arch::asm;

/// While it lives, this thread rounds to nearest, keeps denormals and raises no exceptions.
pub struct DefaultFloatMode(u64);

impl DefaultFloatMode {
    pub fn enter() -> Self {
        Self(exchange(DEFAULT))
    }
}

impl Drop for DefaultFloatMode {
    fn drop(&mut self) {
        exchange(self.0);
    }
}

#[cfg(target_arch = "x86_64")]
const DEFAULT: u64 = 0x1f80;

#[cfg(target_arch = "x86_64")]
fn exchange(mode: u64) -> u64 {
    let (new, mut old) = (mode as u32, 0u32);
    // SAFETY: both operands are valid, and the mode is the default one or one that this thread had.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut old, in(reg) &new, options(nostack)) }
    old.into()
}

#[cfg(target_arch = "aarch64")]
const DEFAULT: u64 = 0;

#[cfg(target_arch = "aarch64")]
fn exchange(mode: u64) -> u64 {
    let old;
    // SAFETY: the mode is the default one or one that this thread had.
    unsafe { asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) mode, options(nostack)) }
    old
}
