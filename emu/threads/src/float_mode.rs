//! The program may round differently, flush denormals or trap on exceptions. Our results must not depend on that.
#![allow(unsafe_code)]

use std::arch::asm;

/// While it lives, this thread rounds to nearest, keeps denormals and traps on nothing. The thread then gets its mode
/// and its exception flags back.
pub struct DefaultFloatMode(FloatMode);

impl DefaultFloatMode {
    pub fn enter() -> Self {
        Self(FloatMode::DEFAULT.install())
    }
}

impl Drop for DefaultFloatMode {
    fn drop(&mut self) {
        self.0.install();
    }
}

/// MXCSR, which has both the mode and the flags. None of our code uses the x87 unit.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
pub(crate) struct FloatMode(u32);

#[cfg(target_arch = "x86_64")]
impl FloatMode {
    pub const DEFAULT: Self = Self(0x1f80);

    /// Returns the earlier one.
    pub fn install(self) -> Self {
        let mut earlier = 0u32;
        // SAFETY: both operands are valid, and the mode is the default one or one that this thread had.
        unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut earlier, in(reg) &self.0, options(nostack)) }
        Self(earlier)
    }
}

#[cfg(target_arch = "aarch64")]
#[derive(Clone, Copy)]
pub(crate) struct FloatMode {
    control: u64,
    flags: u64,
}

#[cfg(target_arch = "aarch64")]
impl FloatMode {
    pub const DEFAULT: Self = Self { control: 0, flags: 0 };

    /// Returns the earlier one.
    pub fn install(self) -> Self {
        let mut earlier = Self::DEFAULT;
        // SAFETY: the mode is the default one or one that this thread had.
        unsafe {
            asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) earlier.control, in(reg) self.control, options(nostack));
            asm!("mrs {}, fpsr", "msr fpsr, {}", out(reg) earlier.flags, in(reg) self.flags, options(nostack));
        }
        earlier
    }
}
