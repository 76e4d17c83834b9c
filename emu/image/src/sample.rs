//! Reading through a sampler.

use crate::{ImageLayout, MAX_TEXEL_BYTES};
use wavegrind_ir::Texel;

/// A sampler's `CLK_*` bits.
pub mod sampler {
    pub const NORMALIZED_COORDS: u32 = 1;
    pub const ADDRESS_MASK: u32 = 0xE;
    pub const ADDRESS_NONE: u32 = 0;
    pub const ADDRESS_CLAMP_TO_EDGE: u32 = 2;
    pub const ADDRESS_CLAMP: u32 = 4;
    pub const ADDRESS_REPEAT: u32 = 6;
    pub const ADDRESS_MIRRORED_REPEAT: u32 = 8;
    pub const FILTER_NEAREST: u32 = 0x10;
    pub const FILTER_LINEAR: u32 = 0x20;
}

use sampler::*;

/// In the source's order, padded with zeros.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Coordinates {
    Integer([i32; 3]),
    Float([f32; 3]),
}

/// A read outside the image with `CLK_ADDRESS_NONE`, or with no sampler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfRange {
    /// The first texel that lay outside.
    pub texel: [i32; 3],
    /// A safe result: the one that `CLK_ADDRESS_CLAMP` gives.
    pub value: [u32; 4],
}

/// A coordinate in texels, brought into the image if the mode repeats.
#[inline]
fn unnormalise(sampler: u32, coordinate: f32, size: usize) -> f32 {
    if sampler & NORMALIZED_COORDS == 0 {
        return coordinate;
    }
    size as f32
        * match sampler & ADDRESS_MASK {
            ADDRESS_REPEAT => coordinate - coordinate.floor(),
            ADDRESS_MIRRORED_REPEAT => (coordinate - 2.0 * (0.5 * coordinate).round_ties_even()).abs(),
            _ => coordinate,
        }
}

/// Applies the addressing mode. Only the modes that have a border leave an index outside.
#[inline]
fn address(sampler: u32, index: i32, size: usize) -> i32 {
    match sampler & ADDRESS_MASK {
        ADDRESS_NONE | ADDRESS_CLAMP => index,
        ADDRESS_REPEAT => index.rem_euclid(size as i32),
        _ => index.clamp(0, size as i32 - 1),
    }
}

impl ImageLayout {
    /// Samples the image. `fetch` fills a slice with the bytes at an offset, which always lie within the image.
    #[inline]
    pub fn read(
        &self,
        sampler: u32,
        coordinates: Coordinates,
        mut fetch: impl FnMut(usize, &mut [u8]),
    ) -> Result<[u32; 4], OutOfRange> {
        let mut outside = None;
        let mut read_texel = |mut texel: [i32; 3]| {
            for (index, &size) in texel.iter_mut().zip(&self.size).take(self.dimensions()) {
                *index = address(sampler, *index, size);
            }
            let Some(offset) = self.locate(texel) else {
                outside.get_or_insert(texel);
                return self.format.border();
            };
            let bytes = &mut [0; MAX_TEXEL_BYTES][..self.format.bytes()];
            fetch(offset, bytes);
            self.format.unpack(bytes)
        };
        let value = match coordinates {
            Coordinates::Integer(texel) => read_texel(self.in_layer(texel, |axis| texel[axis])),
            Coordinates::Float(point) => {
                let linear = sampler & FILTER_LINEAR != 0 && self.format.texel() == Texel::Float;
                let centre = if linear { 0.5 } else { 0.0 };
                let at = [0, 1, 2].map(|axis| unnormalise(sampler, point[axis], self.size[axis]) - centre);
                let first = self.in_layer(at.map(|u| u.floor() as i32), |axis| point[axis].round_ties_even() as i32);
                if linear { self.blend(first, at.map(|u| u - u.floor()), read_texel) } else { read_texel(first) }
            }
        };
        match outside {
            Some(texel) if sampler & ADDRESS_MASK == ADDRESS_NONE => Err(OutOfRange { texel, value }),
            _ => Ok(value),
        }
    }

    /// Sets the coordinates past the image's dimensions. A layer is clamped whatever the sampler says.
    #[inline]
    fn in_layer(&self, mut texel: [i32; 3], layer: impl Fn(usize) -> i32) -> [i32; 3] {
        for (axis, index) in texel.iter_mut().enumerate().skip(self.dimensions()) {
            *index = layer(axis).clamp(0, self.size[axis] as i32 - 1);
        }
        texel
    }

    /// The weighted sum of `first` and its following neighbours. Those of no weight are not read.
    #[inline]
    fn blend(&self, first: [i32; 3], fraction: [f32; 3], mut read_texel: impl FnMut([i32; 3]) -> [u32; 4]) -> [u32; 4] {
        let mut sum = [0f32; 4];
        for corner in 0..1 << self.dimensions() {
            let (mut texel, mut weight) = (first, 1.0);
            for axis in 0..self.dimensions() {
                let step = corner >> axis & 1;
                texel[axis] = texel[axis].saturating_add(step);
                weight *= if step == 1 { fraction[axis] } else { 1.0 - fraction[axis] };
            }
            if weight != 0.0 {
                for (total, bits) in sum.iter_mut().zip(read_texel(texel)) {
                    *total += weight * f32::from_bits(bits);
                }
            }
        }
        sum.map(f32::to_bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{DataType, Format, ImageKind, Order};

    /// The red channel of a 4×2 image whose texels hold 10, 11, 12 and so on.
    fn red(kind: ImageKind, sampler: u32, x: f32, y: f32) -> Result<f32, [i32; 3]> {
        let layout = ImageLayout::tight(kind, Format::new(Order::R, DataType::Float).unwrap(), [4, 2, 1]);
        let fetch = |offset: usize, into: &mut [u8]| {
            assert!(offset < layout.bytes());
            into.copy_from_slice(&(10.0 + offset as f32 / 4.0).to_le_bytes());
        };
        let colour = layout.read(sampler, Coordinates::Float([x, y, 0.0]), fetch).map_err(|fault| fault.texel)?;
        Ok(f32::from_bits(colour[0]))
    }

    #[test]
    fn addressing_modes() {
        let past_the_edge = |mode| red(ImageKind::D2, mode | NORMALIZED_COORDS | FILTER_NEAREST, 1.3, 0.0);
        assert_eq!(past_the_edge(ADDRESS_NONE), Err([5, 0, 0]));
        assert_eq!(past_the_edge(ADDRESS_CLAMP), Ok(0.0));
        assert_eq!(past_the_edge(ADDRESS_CLAMP_TO_EDGE), Ok(13.0));
        assert_eq!(past_the_edge(ADDRESS_REPEAT), Ok(11.0));
        assert_eq!(past_the_edge(ADDRESS_MIRRORED_REPEAT), Ok(12.0));
    }

    #[test]
    fn linear_filtering() {
        assert_eq!(red(ImageKind::D2, FILTER_LINEAR, 1.0, 1.0), Ok(12.5));
        assert_eq!(red(ImageKind::D2, FILTER_LINEAR, 3.5, 1.5), Ok(17.0));
        assert_eq!(red(ImageKind::D2, FILTER_LINEAR | NORMALIZED_COORDS | ADDRESS_REPEAT, 0.0, 0.25), Ok(11.5));
        assert_eq!(red(ImageKind::D1Array, FILTER_LINEAR, 1.0, 0.6), Ok(14.5));
        assert_eq!(red(ImageKind::D1Array, FILTER_LINEAR, 1.0, 9.0), Ok(14.5));
    }

    #[test]
    fn wild_coordinates_stay_inside_the_memory() {
        for sampler in 0..0x40 {
            for x in [f32::NAN, f32::INFINITY, f32::MIN, f32::MAX] {
                let faulted = red(ImageKind::D2, sampler, x, x).is_err();
                assert!(!faulted || sampler & ADDRESS_MASK == ADDRESS_NONE);
            }
        }
    }
}
