//! What the compiler needs to know of the device.

use crate::Type;

/// The properties of a device that change the meaning of a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The width of pointers and `size_t`: 32 or 64.
    pub address_bits: u32,
    /// Lanes in a wavefront: 32 or 64.
    pub wavefront_width: u32,
    /// Whether `float` denormals are flushed to zero.
    pub flush_denormals: bool,
}

impl Target {
    /// The type of `size_t`.
    pub fn size_type(self) -> Type {
        if self.address_bits == 32 { Type::I32 } else { Type::I64 }
    }

    pub fn pointer_bytes(self) -> u64 {
        u64::from(self.address_bits / 8)
    }
}

impl Default for Target {
    fn default() -> Self {
        Self { address_bits: 64, wavefront_width: 64, flush_denormals: false }
    }
}
