//! The integer and vector types of OpenCL C.

use std::fmt;

#[derive(Clone, Copy, PartialEq)]
pub struct Integer {
    pub bits: u32,
    pub signed: bool,
}

pub const UINT: Integer = Integer { bits: 32, signed: false };
pub const ULONG: Integer = Integer { bits: 64, signed: false };

impl Integer {
    pub fn with_sign(self, signed: bool) -> Self {
        Self { signed, ..self }
    }

    /// The type in which its arithmetic wraps. Signed overflow is undefined, and narrow types are promoted to `int`.
    pub fn wrapping(self) -> Self {
        if self.bits == 64 { ULONG } else { UINT }
    }

    /// The variable of this type that `prelude.cl` declares: `c` for `char`, `uc` for `uchar`, and so on.
    pub fn variable(self) -> String {
        self.to_string()[..if self.signed { 1 } else { 2 }].into()
    }
}

impl fmt::Display for Integer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let name = match self.bits {
            8 => "char",
            16 => "short",
            32 => "int",
            _ => "long",
        };
        write!(formatter, "{}{name}", if self.signed { "" } else { "u" })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Vector {
    pub element: Integer,
    pub width: usize,
}

impl Vector {
    pub fn with_sign(self, signed: bool) -> Self {
        Self { element: self.element.with_sign(signed), ..self }
    }
}

impl fmt::Display for Vector {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}{}", self.element, self.width)
    }
}
