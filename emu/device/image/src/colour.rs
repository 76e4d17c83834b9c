//! What a texel looks like in a picture, on the screen or in a file.

use crate::Format;
use wavegrind_ir::Texel;

/// An integer channel is at its brightest from this value on.
const FULL_INTEGER: f32 = 255.0;

impl Format {
    /// The red, green, blue and alpha of a texel, each from 0 to 1. A negative value or a NaN is 0, and a format
    /// without alpha is opaque.
    pub fn colour(self, texel: &[u8]) -> [f32; 4] {
        let level = |bits: u32| match self.texel() {
            Texel::Float => f32::from_bits(bits),
            Texel::Signed => bits.cast_signed() as f32 / FULL_INTEGER,
            Texel::Unsigned | Texel::Integer => bits as f32 / FULL_INTEGER,
        };
        let mut colour = self.unpack(texel).map(level).map(|level| if level > 0.0 { level.min(1.0) } else { 0.0 });
        // A kernel reads a missing alpha as 1, which for integers would be all but transparent.
        if self.texel() != Texel::Float && !self.order().channels().contains(&3) {
            colour[3] = 1.0;
        }
        colour
    }
}

#[cfg(test)]
mod tests {
    use crate::{DataType, Format, Order};

    fn colour(order: Order, data_type: DataType, texel: &[u8]) -> [f32; 4] {
        Format::new(order, data_type).unwrap().colour(texel)
    }

    #[test]
    fn channels_are_clamped_and_negative_ones_are_dark() {
        let shorts = [-1i16, 51, 300, 255].map(i16::to_le_bytes);
        assert_eq!(colour(Order::Rgba, DataType::Signed16, shorts.as_flattened()), [0.0, 0.2, 1.0, 1.0]);
        assert_eq!(colour(Order::Rgba, DataType::Unsigned16, shorts.as_flattened()), [1.0, 0.2, 1.0, 1.0]);
        let floats = [-0.5, f32::NAN, 2.0, 0.25].map(f32::to_le_bytes);
        assert_eq!(colour(Order::Rgba, DataType::Float, floats.as_flattened()), [0.0, 0.0, 1.0, 0.25]);
    }

    #[test]
    fn only_a_stored_alpha_is_transparent() {
        assert_eq!(colour(Order::R, DataType::Unsigned8, &[51]), [0.2, 0.0, 0.0, 1.0]);
        assert_eq!(colour(Order::R, DataType::Unorm8, &[51]), [0.2, 0.0, 0.0, 1.0]);
        assert_eq!(colour(Order::A, DataType::Unsigned8, &[51]), [0.0, 0.0, 0.0, 0.2]);
    }
}
