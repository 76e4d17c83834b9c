//! Reading through a sampler.

use crate::sampler::*;
use crate::{ImageLayout, Quad, each};
use wavegrind_ir::{Texel, Type};

/// For each lane, in the source's order and padded with zeros.
pub enum Coordinates<const N: usize> {
    Integer([[i32; N]; 3]),
    Float([[f32; N]; 3]),
}

/// An image's memory, as some lanes read it.
pub trait Texels<const N: usize> {
    /// Loads each lane's texel from its offset, which lies within the image, unless that is `None`.
    fn fetch(&mut self, offsets: &[Offset; N], words: &mut Quad<N>);

    /// A lane reads outside the image with `CLK_ADDRESS_NONE`, or with no sampler. It gets what `CLK_ADDRESS_CLAMP` gives.
    fn outside(&mut self, lane: usize, texel: [i32; 3]);
}

/// An offset in an image, or none, in a form that vectorises.
#[derive(Clone, Copy, Default)]
pub struct Offset(u64);

impl Offset {
    const NONE: Self = Self(u64::MAX);

    #[inline(always)]
    pub fn get(self) -> Option<usize> {
        (self.0 != Self::NONE.0).then_some(self.0 as usize)
    }
}

/// Coordinates in texels, brought into the image if the mode repeats.
#[inline(always)]
fn unnormalise<const N: usize>(sampler: u32, coordinates: &[f32; N], size: usize) -> [f32; N] {
    let size = size as f32;
    match sampler & ADDRESS_MASK {
        _ if sampler & NORMALIZED_COORDS == 0 => *coordinates,
        ADDRESS_REPEAT => each(coordinates, |u| size * (u - u.floor())),
        ADDRESS_MIRRORED_REPEAT => each(coordinates, |u| size * (u - 2.0 * (0.5 * u).round_ties_even()).abs()),
        _ => each(coordinates, |u| size * u),
    }
}

/// Applies the addressing mode. Only the modes that have a border leave an index outside.
#[inline(always)]
fn address<const N: usize>(sampler: u32, indices: &[i32; N], size: usize) -> [i32; N] {
    let size = size as i32;
    match sampler & ADDRESS_MASK {
        ADDRESS_NONE | ADDRESS_CLAMP => *indices,
        ADDRESS_REPEAT => each(indices, |at| if (0..size).contains(&at) { at } else { at.rem_euclid(size) }),
        _ => each(indices, |at| at.max(0).min(size - 1)),
    }
}

/// As `as`, for a whole number, but in a form that vectorises.
#[inline(always)]
fn to_index(whole: f32) -> i32 {
    const INTEGERS: f64 = (3u64 << 51) as f64;
    let clamped = if whole.is_nan() { 0.0 } else { f64::from(whole).max(i32::MIN.into()).min(i32::MAX.into()) };
    (clamped + INTEGERS).to_bits() as i32
}

impl ImageLayout {
    /// Samples the image for each lane that is wanted. The others' channels are arbitrary.
    #[inline(always)]
    pub fn read<const N: usize>(
        &self,
        sampler: u32,
        coordinates: &Coordinates<N>,
        wanted: &[bool; N],
        memory: &mut impl Texels<N>,
    ) -> Quad<N> {
        let is_linear = matches!(coordinates, Coordinates::Float(_))
            && sampler & FILTER_LINEAR != 0
            && self.format.texel() == Texel::Float;
        let mut first = [[0; N]; 3];
        let mut fractions = [[0.0; N]; 3];
        for axis in 0..self.axes() {
            first[axis] = match coordinates {
                Coordinates::Integer(texels) => texels[axis],
                Coordinates::Float(points) if axis == self.dimensions() => {
                    each(&points[axis], |layer| to_index(layer.round_ties_even()))
                }
                Coordinates::Float(points) => {
                    let centre = if is_linear { 0.5 } else { 0.0 };
                    let at = each(&unnormalise(sampler, &points[axis], self.size[axis]), |u| u - centre);
                    fractions[axis] = each(&at, |u| u - u.floor());
                    each(&at, |u| to_index(u.floor()))
                }
            };
        }
        if is_linear {
            self.blend(sampler, (&first, &fractions), wanted, memory)
        } else {
            self.read_texels(sampler, &first, wanted, memory)
        }
    }

    #[inline(always)]
    fn read_texels<const N: usize>(
        &self,
        sampler: u32,
        texels: &[[i32; N]; 3],
        wanted: &[bool; N],
        memory: &mut impl Texels<N>,
    ) -> Quad<N> {
        let mut addressed = [[0; N]; 3];
        let mut offsets = [Offset(0); N];
        let mut is_inside = *wanted;
        for axis in 0..self.axes() {
            // A layer is clamped whatever the sampler says.
            let mode = if axis == self.dimensions() { ADDRESS_CLAMP_TO_EDGE } else { sampler };
            let size = self.size[axis];
            let stride = self.strides()[axis] as u64;
            addressed[axis] = address(mode, &texels[axis], size);
            for lane in 0..N {
                let index = addressed[axis][lane] as u32;
                is_inside[lane] &= index < size as u32;
                offsets[lane].0 = offsets[lane].0.wrapping_add(u64::from(index).wrapping_mul(stride));
            }
        }
        for lane in 0..N {
            offsets[lane] = if is_inside[lane] { offsets[lane] } else { Offset::NONE };
        }
        let mut words = [[0; N]; 4];
        memory.fetch(&offsets, &mut words);
        let mut colour = self.format.unpack_lanes(&words);
        if is_inside != *wanted {
            for lane in (0..N).filter(|&lane| wanted[lane] && !is_inside[lane]) {
                colour.iter_mut().zip(self.format.border()).for_each(|(channel, bits)| channel[lane] = bits);
                if sampler & ADDRESS_MASK == ADDRESS_NONE {
                    memory.outside(lane, [0, 1, 2].map(|axis| addressed[axis][lane]));
                }
            }
        }
        colour
    }

    /// The weighted sum of the first texel and its following neighbours. Those of no weight are not read.
    #[inline(always)]
    fn blend<const N: usize>(
        &self,
        sampler: u32,
        (first, fractions): (&[[i32; N]; 3], &[[f32; N]; 3]),
        wanted: &[bool; N],
        memory: &mut impl Texels<N>,
    ) -> Quad<N> {
        let mut sums = [[0; N]; 4];
        for corner in 0..1 << self.dimensions() {
            let mut texels = *first;
            let mut weights = [1f32; N];
            let mut counts = *wanted;
            for axis in 0..self.dimensions() {
                let step = corner >> axis & 1;
                for lane in 0..N {
                    texels[axis][lane] = texels[axis][lane].saturating_add(step);
                    weights[lane] *= if step == 1 { fractions[axis][lane] } else { 1.0 - fractions[axis][lane] };
                }
            }
            for lane in 0..N {
                counts[lane] &= weights[lane] != 0.0;
            }
            for (sum, channel) in sums.iter_mut().zip(&self.read_texels(sampler, &texels, &counts, memory)) {
                for lane in 0..N {
                    let more = f32::from_bits(sum[lane]) + weights[lane] * f32::from_bits(channel[lane]);
                    let more = if more.is_nan() { Type::F32.canonical_nan() as u32 } else { more.to_bits() };
                    sum[lane] = if counts[lane] { more } else { sum[lane] };
                }
            }
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{DataType, Format, ImageKind, Order};

    /// Texels that hold 10, 11, 12 and so on.
    struct Counting {
        bytes: usize,
        outside: Option<[i32; 3]>,
    }

    impl Texels<1> for Counting {
        fn fetch(&mut self, [offset]: &[Offset; 1], words: &mut Quad<1>) {
            let offset = offset.get().inspect(|&offset| assert!(offset < self.bytes));
            words[0] = [offset.map_or(0, |offset| (10.0 + offset as f32 / 4.0).to_bits())];
        }

        fn outside(&mut self, _: usize, texel: [i32; 3]) {
            self.outside.get_or_insert(texel);
        }
    }

    /// The red channel of a 4×2 image.
    fn red(kind: ImageKind, sampler: u32, x: f32, y: f32) -> Result<f32, [i32; 3]> {
        let layout = ImageLayout::tight(kind, Format::new(Order::R, DataType::Float).unwrap(), [4, 2, 1]);
        let mut memory = Counting { bytes: layout.bytes(), outside: None };
        let [[red], ..] = layout.read(sampler, &Coordinates::Float([[x], [y], [0.0]]), &[true], &mut memory);
        memory.outside.map_or(Ok(f32::from_bits(red)), Err)
    }

    #[test]
    fn whole_numbers_convert_as_a_cast_does() {
        for whole in [0.0, -0.0, 7.0, -7.0, 16_777_216.0, 2_147_483_520.0, 3e9, -3e9, f32::NAN, f32::NEG_INFINITY] {
            assert_eq!(to_index(whole), whole as i32);
        }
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
