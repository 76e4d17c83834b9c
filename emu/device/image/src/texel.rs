//! Between a texel's bytes and a kernel's four channels.

use crate::{DataType, Format, MAX_TEXEL_BYTES, Order, Quad, each};
use half::f16;
use wavegrind_ir::{Texel, little_endian};

#[inline]
fn from_normalised(stored: f32, largest: f32) -> u32 {
    (stored / largest).max(-1.0).to_bits()
}

/// Saturates, rounds to even, and takes NaN to 0.
#[inline]
fn to_normalised(bits: u32, lowest: f32, largest: f32) -> u32 {
    // Adding this leaves the rounded integer in the low bits, where a cast would not vectorise.
    const INTEGERS: f32 = (3 << 22) as f32;
    let scaled = f32::from_bits(bits) * largest;
    let clamped = if scaled.is_nan() { 0.0 } else { scaled.max(lowest).min(largest) };
    (clamped + INTEGERS).to_bits().wrapping_sub(INTEGERS.to_bits())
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
    /// Which word of a texel holds its channel of this number, how far up, and in which bits from there.
    #[inline(always)]
    fn place(self, number: usize) -> (usize, usize, u32) {
        let start = number * self.bytes();
        (start / 4, start % 4 * 8, u32::MAX >> (32 - 8 * self.bytes()))
    }

    #[inline(always)]
    fn decode<const N: usize>(self, stored: &[u32; N]) -> [u32; N] {
        match self {
            Self::Snorm8 => each(stored, |bits| from_normalised((bits as i8).into(), 127.0)),
            Self::Snorm16 => each(stored, |bits| from_normalised((bits as i16).into(), 32767.0)),
            Self::Unorm8 => each(stored, |bits| from_normalised((bits as u8).into(), 255.0)),
            Self::Unorm16 => each(stored, |bits| from_normalised((bits as u16).into(), 65535.0)),
            Self::Signed8 => each(stored, |bits| bits as i8 as u32),
            Self::Signed16 => each(stored, |bits| bits as i16 as u32),
            Self::Half => each(stored, |bits| f16::from_bits(bits as u16).to_f32().to_bits()),
            _ => *stored,
        }
    }

    #[inline(always)]
    fn encode<const N: usize>(self, channel: &[u32; N]) -> [u32; N] {
        match self {
            Self::Snorm8 => each(channel, |bits| to_normalised(bits, -128.0, 127.0)),
            Self::Snorm16 => each(channel, |bits| to_normalised(bits, -32768.0, 32767.0)),
            Self::Unorm8 => each(channel, |bits| to_normalised(bits, 0.0, 255.0)),
            Self::Unorm16 => each(channel, |bits| to_normalised(bits, 0.0, 65535.0)),
            Self::Signed8 => each(channel, |bits| (bits as i32).clamp(-128, 127) as u32),
            Self::Signed16 => each(channel, |bits| (bits as i32).clamp(-32768, 32767) as u32),
            Self::Unsigned8 => each(channel, |bits| bits.min(255)),
            Self::Unsigned16 => each(channel, |bits| bits.min(65535)),
            Self::Half => each(channel, |bits| f16::from_f32(f32::from_bits(bits)).to_bits().into()),
            _ => *channel,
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
    pub fn unpack(self, texel: &[u8]) -> [u32; 4] {
        let mut words = [[0]; 4];
        words.iter_mut().zip(texel.chunks(4)).for_each(|(word, bytes)| *word = [little_endian(bytes) as u32]);
        self.unpack_lanes(&words).map(|[channel]| channel)
    }

    #[inline(always)]
    pub(crate) fn unpack_lanes<const N: usize>(self, words: &Quad<N>) -> Quad<N> {
        let mut colour = [[0; N], [0; N], [0; N], [self.opaque_black()[3]; N]];
        if let Some(fields) = self.data_type.fields() {
            for (channel, (shift, largest)) in colour.iter_mut().zip(fields) {
                *channel = each(&words[0], |word| from_normalised((word >> shift & largest) as f32, largest as f32));
            }
            return colour;
        }
        for (number, &channel) in self.order.channels().iter().enumerate() {
            let (word, shift, field) = self.data_type.place(number);
            colour[channel] = self.data_type.decode(&each(&words[word], |word| word >> shift & field));
        }
        match self.order {
            Order::Intensity => colour = [colour[0]; 4],
            Order::Luminance => (colour[1], colour[2]) = (colour[0], colour[0]),
            Order::Srgba | Order::Sbgra => colour[..3].iter_mut().for_each(|lanes| *lanes = each(lanes, from_srgb)),
            _ => {}
        }
        colour
    }

    /// Writes the channels into a texel, which is [`Format::bytes`] long.
    pub fn pack(self, colour: [u32; 4], texel: &mut [u8]) {
        texel.copy_from_slice(&texel_bytes(&self.pack_lanes(&colour.map(|channel| [channel])), 0)[..texel.len()]);
    }

    #[inline(always)]
    pub fn pack_lanes<const N: usize>(self, colour: &Quad<N>) -> Quad<N> {
        let mut words = [[0; N]; 4];
        if let Some(fields) = self.data_type.fields() {
            for (channel, (shift, largest)) in colour.iter().zip(fields) {
                insert(&mut words[0], &each(channel, |bits| to_normalised(bits, 0.0, largest as f32) << shift));
            }
            return words;
        }
        for (number, &channel) in self.order.channels().iter().enumerate() {
            let is_srgb = self.order.is_srgb() && channel < 3;
            let stored =
                self.data_type.encode(&if is_srgb { each(&colour[channel], to_srgb) } else { colour[channel] });
            let (word, shift, field) = self.data_type.place(number);
            insert(&mut words[word], &each(&stored, |bits| (bits & field) << shift));
        }
        words
    }
}

#[inline(always)]
fn insert<const N: usize>(words: &mut [u32; N], fields: &[u32; N]) {
    for lane in 0..N {
        words[lane] |= fields[lane];
    }
}

/// One lane's texel, padded with zeros.
#[inline]
pub fn texel_bytes<const N: usize>(words: &Quad<N>, lane: usize) -> [u8; MAX_TEXEL_BYTES] {
    let word = |number: usize| u128::from(words[number][lane]) << (32 * number);
    (word(0) | word(1) | word(2) | word(3)).to_le_bytes()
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
