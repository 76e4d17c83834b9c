//! Between a texel's bytes and a kernel's four channels.

use crate::{DataType, Format, Order};
use half::f16;
use wavegrind_ir::Texel;

#[inline]
fn load(bytes: &[u8]) -> u32 {
    bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte))
}

#[inline]
fn store(word: u32, bytes: &mut [u8]) {
    bytes.copy_from_slice(&word.to_le_bytes()[..bytes.len()]);
}

#[inline]
fn from_normalised(stored: f32, largest: f32) -> u32 {
    (stored / largest).max(-1.0).to_bits()
}

/// Saturates, rounds to even, and takes NaN to 0.
#[inline]
fn to_normalised(bits: u32, lowest: f32, largest: f32) -> u32 {
    (f32::from_bits(bits) * largest).clamp(lowest, largest).round_ties_even() as i32 as u32
}

fn from_srgb(bits: u32) -> u32 {
    let c = f64::from(f32::from_bits(bits));
    (if c <= 0.04045 { c / 12.92 } else { ((c + 0.055) / 1.055).powf(2.4) } as f32).to_bits()
}

fn to_srgb(bits: u32) -> u32 {
    let c = f64::from(f32::from_bits(bits));
    (if c < 0.003_130_8 { c * 12.92 } else { 1.055 * c.powf(1.0 / 2.4) - 0.055 } as f32).to_bits()
}

impl DataType {
    #[inline]
    fn decode(self, stored: u32) -> u32 {
        match self {
            Self::Snorm8 => from_normalised((stored as i8).into(), 127.0),
            Self::Snorm16 => from_normalised((stored as i16).into(), 32767.0),
            Self::Unorm8 => from_normalised(stored as f32, 255.0),
            Self::Unorm16 => from_normalised(stored as f32, 65535.0),
            Self::Signed8 => stored as i8 as u32,
            Self::Signed16 => stored as i16 as u32,
            Self::Half => f16::from_bits(stored as u16).to_f32().to_bits(),
            _ => stored,
        }
    }

    #[inline]
    fn encode(self, bits: u32) -> u32 {
        match self {
            Self::Snorm8 => to_normalised(bits, -128.0, 127.0),
            Self::Snorm16 => to_normalised(bits, -32768.0, 32767.0),
            Self::Unorm8 => to_normalised(bits, 0.0, 255.0),
            Self::Unorm16 => to_normalised(bits, 0.0, 65535.0),
            Self::Signed8 => (bits as i32).clamp(-128, 127) as u32,
            Self::Signed16 => (bits as i32).clamp(-32768, 32767) as u32,
            Self::Unsigned8 => bits.min(255),
            Self::Unsigned16 => bits.min(65535),
            Self::Half => f16::from_f32(f32::from_bits(bits)).to_bits().into(),
            _ => bits,
        }
    }
}

impl Format {
    /// What channels that are not stored read as.
    #[inline]
    fn opaque_black(self) -> [u32; 4] {
        [0, 0, 0, if self.texel() == Texel::Float { 1f32.to_bits() } else { 1 }]
    }

    /// What `CLK_ADDRESS_CLAMP` reads outside the image.
    #[inline]
    pub(crate) fn border(self) -> [u32; 4] {
        match self.order {
            Order::R | Order::Rg | Order::Rgb | Order::Luminance => self.opaque_black(),
            _ => [0; 4],
        }
    }

    /// The channels of a texel, which is [`Format::bytes`] long.
    #[inline]
    pub fn unpack(self, texel: &[u8]) -> [u32; 4] {
        let mut colour = self.opaque_black();
        match (self.order, self.data_type) {
            (Order::Rgba, DataType::Unorm8) => colour = [0, 1, 2, 3].map(|i| DataType::Unorm8.decode(texel[i].into())),
            (Order::Rgba, DataType::Float) => colour = [0, 4, 8, 12].map(|i| load(&texel[i..i + 4])),
            (Order::R, DataType::Float) => colour[0] = load(&texel[..4]),
            _ => self.unpack_any(texel, &mut colour),
        }
        colour
    }

    fn unpack_any(self, texel: &[u8], colour: &mut [u32; 4]) {
        if let Some(fields) = self.data_type.fields() {
            for (channel, (shift, largest)) in colour.iter_mut().zip(fields) {
                *channel = from_normalised((load(texel) >> shift & largest) as f32, largest as f32);
            }
            return;
        }
        for (&channel, stored) in self.order.channels().iter().zip(texel.chunks(self.data_type.bytes())) {
            colour[channel] = self.data_type.decode(load(stored));
        }
        let [red, green, blue, alpha] = *colour;
        match self.order {
            Order::Intensity => *colour = [red; 4],
            Order::Luminance => *colour = [red, red, red, alpha],
            Order::Srgba | Order::Sbgra => *colour = [from_srgb(red), from_srgb(green), from_srgb(blue), alpha],
            _ => {}
        }
    }

    /// Writes the channels into a texel, which is [`Format::bytes`] long.
    #[inline]
    pub fn pack(self, colour: [u32; 4], texel: &mut [u8]) {
        if let Some(fields) = self.data_type.fields() {
            let field = |(bits, (shift, largest)): (u32, (u32, u32))| to_normalised(bits, 0.0, largest as f32) << shift;
            return store(colour.into_iter().zip(fields).map(field).sum(), texel);
        }
        for (&channel, stored) in self.order.channels().iter().zip(texel.chunks_mut(self.data_type.bytes())) {
            let bits = if self.order.is_srgb() && channel < 3 { to_srgb(colour[channel]) } else { colour[channel] };
            store(self.data_type.encode(bits), stored);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn packed(order: Order, data_type: DataType, colour: [u32; 4]) -> Vec<u8> {
        let format = Format::new(order, data_type).unwrap();
        let mut texel = vec![0; format.bytes()];
        format.pack(colour, &mut texel);
        texel
    }

    #[test]
    fn packing_what_was_unpacked_changes_no_channel() {
        for format in Format::all() {
            for seed in 0..=255u8 {
                // Odd bytes stay below the exponent of a NaN, whose payload need not survive.
                let byte =
                    |i: usize| seed.wrapping_add(37u8.wrapping_mul(i as u8)) & if i % 2 == 1 { 0xBF } else { 0xFF };
                let mut texel: Vec<u8> = (0..format.bytes()).map(byte).collect();
                let colour = format.unpack(&texel);
                format.pack(colour, &mut texel);
                assert_eq!(format.unpack(&texel), colour, "{format:?}");
            }
        }
    }

    #[test]
    fn writes_round_to_even_and_saturate() {
        let floats = [0.5, 2.0, -1.0, f32::NAN].map(f32::to_bits);
        assert_eq!(packed(Order::Bgra, DataType::Unorm8, floats), [0, 255, 128, 0]);
        assert_eq!(packed(Order::Rgba, DataType::Snorm8, floats), [64, 127, 0x81, 0]);
        assert_eq!(packed(Order::Rgb, DataType::Unorm565, floats), (16u16 << 11 | 63 << 5).to_le_bytes());
        assert_eq!(packed(Order::Ra, DataType::Signed8, [-300i32 as u32, 0, 0, 300]), [0x80, 0x7F]);
    }
}
