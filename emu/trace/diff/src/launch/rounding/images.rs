//! The errors of sampling an image, and of converting its texels.

use super::nudger::{Nudger, ulps_of};
use crate::launch::rewrite::{compare_with, repeat, with_float, with_int};
use wavegrind_image::{DataType, Format, sampler};
use wavegrind_ir::{Binary, Builder, Compare, Convert, ImageQuery, Inst, Op, Service, Type, Unary, Value, Values};

/// Samplers place a coordinate and weigh texels with about 8 bits.
const SAMPLER_ERROR: f64 = 1.0 / 256.0;
/// A normalised integer becomes a `float` within 1.5 ULPs of the true value.
const READ_ULPS: f64 = 2.0;
/// A `float` may become the normalised integer that is 0.6 away, where the nearest is 0.5 away at most.
const WRITE_STEPS: f64 = 0.1;
/// A `float` may become a `half` by rounding towards zero, which is as if it were this many ULPs smaller.
const HALF_WRITE_ULPS: f64 = 4095.0;
/// The normalised types, with the integer that stands for 1.
const NORMALISED: [(DataType, f64); 7] = [
    (DataType::Snorm8, 127.0),
    (DataType::Snorm16, 32767.0),
    (DataType::Unorm8, 255.0),
    (DataType::Unorm16, 65535.0),
    (DataType::Unorm565, 31.0),
    (DataType::Unorm555, 31.0),
    (DataType::Unorm101010, 1023.0),
];

/// The texels that a correct driver may pack from a fill's colour, besides the nearest.
pub fn other_packings(format: Format, colour: [u32; 4]) -> [Vec<u8>; 2] {
    let largest = NORMALISED.iter().find(|(own, _)| *own == format.data_type()).map(|&(_, largest)| largest);
    [-1.0, 1.0].map(|sign| {
        let moved = colour.map(|bits| match largest {
            Some(largest) => (f32::from_bits(bits) + (sign * WRITE_STEPS / largest) as f32).to_bits(),
            None if format.data_type() == DataType::Half && f32::from_bits(bits).is_normal() => {
                bits - HALF_WRITE_ULPS as u32
            }
            None => bits,
        });
        let mut texel = vec![0; format.bytes()];
        format.pack(moved, &mut texel);
        texel
    })
}

fn ask(b: &mut Builder, image: Value, query: ImageQuery) -> Value {
    b.value(Op::Service(Service::ImageQuery(query)), &[image], Type::I32)
}

fn has_flag(b: &mut Builder, sampler: Value, flag: u32) -> Value {
    let bit = with_int(b, Binary::And, sampler, flag.into());
    compare_with(b, Compare::Ne, bit, 0.0)
}

/// The step between two normalised integers of an image, or 0 if it holds floats.
fn step_of(b: &mut Builder, data_type: Value) -> Value {
    NORMALISED.into_iter().fold(b.float(Type::F32, 0.0), |otherwise, (own, largest)| {
        let is_own = compare_with(b, Compare::Eq, data_type, (own as u32).into());
        let step = b.float(Type::F32, largest.recip());
        b.select(is_own, step, otherwise)
    })
}

/// A read of an image, of any type of texel.
pub fn read(nudger: &mut Nudger, b: &mut Builder, inst: &Inst) -> Values {
    let image = inst.args[0];
    let is_filtered = has_flag(b, inst.args[1], sampler::FILTER_LINEAR);
    let has_normalised_coordinates = has_flag(b, inst.args[1], sampler::NORMALIZED_COORDS);
    let zero = b.float(Type::F32, 0.0);
    let error = b.float(Type::F32, SAMPLER_ERROR);

    // The nearest texel to a coordinate that is not normalised is exact.
    let in_texels = b.select(is_filtered, error, zero);
    let mut moved = inst.clone();
    let axes = [ImageQuery::Width, ImageQuery::Height, ImageQuery::Depth];
    for (coordinate, axis) in moved.args[2..].iter_mut().zip(axes) {
        if b.ty(*coordinate) == Type::F32 {
            let size = ask(b, image, axis);
            let size = with_int(b, Binary::SMax, size, 1);
            let size = b.convert(Convert::SignedToFloat, size, Type::F32);
            let in_images = b.binary(Binary::FDiv, error, size);
            // Scaling a large coordinate rounds it by more than that.
            let scaling = ulps_of(b, *coordinate, 2.0);
            let in_images = b.binary(Binary::FMax, in_images, scaling);
            let distance = b.select(has_normalised_coordinates, in_images, in_texels);
            *coordinate = nudger.by(b, *coordinate, distance);
        }
    }
    let mut channels = repeat(b, &moved);
    if b.ty(channels[0]) != Type::F32 {
        return channels;
    }

    let data_type = ask(b, image, ImageQuery::ChannelDataType);
    let step = step_of(b, data_type);
    let is_converted = compare_with(b, Compare::FNe, step, 0.0);
    for channel in &mut channels {
        let conversion = ulps_of(b, *channel, READ_ULPS);
        let unfiltered = b.select(is_converted, conversion, zero);
        // Normalised integers are filtered in fixed point, so their error does not shrink with them.
        let size = b.unary(Unary::FAbs, *channel);
        let relative = with_float(b, Binary::FMul, size, SAMPLER_ERROR);
        let filtered = b.select(is_converted, error, relative);
        let distance = b.select(is_filtered, filtered, unfiltered);
        *channel = nudger.by(b, *channel, distance);
    }
    channels
}

/// A write of floats to an image.
pub fn write(nudger: &mut Nudger, b: &mut Builder, inst: &Inst) -> Values {
    let data_type = ask(b, inst.args[0], ImageQuery::ChannelDataType);
    let step = step_of(b, data_type);
    let for_integers = with_float(b, Binary::FMul, step, WRITE_STEPS);
    let is_half = compare_with(b, Compare::Eq, data_type, (DataType::Half as u32).into());
    let mut moved = inst.clone();
    for channel in &mut moved.args[4..] {
        let for_half = ulps_of(b, *channel, HALF_WRITE_ULPS);
        let distance = b.select(is_half, for_half, for_integers);
        *channel = nudger.by(b, *channel, distance);
    }
    repeat(b, &moved)
}
