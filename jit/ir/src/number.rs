//! What the bits of a scalar mean.

use crate::Scalar;
use half::f16;

/// The number in the first eight bytes, or in fewer.
#[inline]
pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

impl Scalar {
    /// The value of an integer.
    pub fn to_integer(self, bits: u64) -> i128 {
        if self.is_signed_integer() { self.value_type().sign_extend(bits).into() } else { bits.into() }
    }

    /// The value of any scalar. That of a large integer is rounded.
    pub fn to_f64(self, bits: u64) -> f64 {
        match self {
            Self::Half => f16::from_bits(bits as u16).into(),
            Self::Float => f32::from_bits(bits as u32).into(),
            Self::Double => f64::from_bits(bits),
            _ => self.to_integer(bits) as f64,
        }
    }

    /// In decimal. A float gets the fewest digits that tell it from its neighbours.
    pub fn show(self, bits: u64) -> String {
        match self {
            Self::Half | Self::Float => format!("{:?}", self.to_f64(bits) as f32),
            Self::Double => format!("{:?}", self.to_f64(bits)),
            _ => self.to_integer(bits).to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Scalar::*, little_endian};

    #[test]
    fn bits_are_read_by_their_type() {
        let bits = little_endian(&[0x00, 0xbe]);
        assert_eq!([UShort, Short, Half].map(|scalar| scalar.show(bits)), ["48640", "-16896", "-1.5"]);
        assert_eq!([Float.show(0.1f32.to_bits().into()), Double.show(0.1f64.to_bits())], ["0.1"; 2]);
        assert_eq!(ULong.to_integer(little_endian(&[0xff; 9])), u64::MAX.into());
    }
}
