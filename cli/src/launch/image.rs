//! Images and samplers, by the names that OpenCL gives their properties.

use anyhow::{Result, anyhow, ensure};
use std::sync::Arc;
use wavegrind_findings::unknown_name;
use wavegrind_image::{DataType, Format, ImageKind, ImageLayout, Order, sampler};
use wavegrind_ir::{CType, Scalar};

/// The limit on each axis.
const MAX_SIDE: usize = 1 << 20;

const ORDERS: [(&str, Order); 10] = [
    ("CL_R", Order::R),
    ("CL_A", Order::A),
    ("CL_RG", Order::Rg),
    ("CL_RA", Order::Ra),
    ("CL_RGBA", Order::Rgba),
    ("CL_BGRA", Order::Bgra),
    ("CL_ARGB", Order::Argb),
    ("CL_ABGR", Order::Abgr),
    ("CL_INTENSITY", Order::Intensity),
    ("CL_LUMINANCE", Order::Luminance),
];

/// Each with the type that it is stored as.
const DATA_TYPES: [(&str, (DataType, Scalar)); 12] = [
    ("CL_SNORM_INT8", (DataType::Snorm8, Scalar::Char)),
    ("CL_SNORM_INT16", (DataType::Snorm16, Scalar::Short)),
    ("CL_UNORM_INT8", (DataType::Unorm8, Scalar::UChar)),
    ("CL_UNORM_INT16", (DataType::Unorm16, Scalar::UShort)),
    ("CL_SIGNED_INT8", (DataType::Signed8, Scalar::Char)),
    ("CL_SIGNED_INT16", (DataType::Signed16, Scalar::Short)),
    ("CL_SIGNED_INT32", (DataType::Signed32, Scalar::Int)),
    ("CL_UNSIGNED_INT8", (DataType::Unsigned8, Scalar::UChar)),
    ("CL_UNSIGNED_INT16", (DataType::Unsigned16, Scalar::UShort)),
    ("CL_UNSIGNED_INT32", (DataType::Unsigned32, Scalar::UInt)),
    ("CL_HALF_FLOAT", (DataType::Half, Scalar::Half)),
    ("CL_FLOAT", (DataType::Float, Scalar::Float)),
];

const SAMPLER_BITS: [(&str, u32); 9] = [
    ("CLK_NORMALIZED_COORDS_FALSE", 0),
    ("CLK_NORMALIZED_COORDS_TRUE", sampler::NORMALIZED_COORDS),
    ("CLK_ADDRESS_NONE", sampler::ADDRESS_NONE),
    ("CLK_ADDRESS_CLAMP_TO_EDGE", sampler::ADDRESS_CLAMP_TO_EDGE),
    ("CLK_ADDRESS_CLAMP", sampler::ADDRESS_CLAMP),
    ("CLK_ADDRESS_REPEAT", sampler::ADDRESS_REPEAT),
    ("CLK_ADDRESS_MIRRORED_REPEAT", sampler::ADDRESS_MIRRORED_REPEAT),
    ("CLK_FILTER_NEAREST", sampler::FILTER_NEAREST),
    ("CLK_FILTER_LINEAR", sampler::FILTER_LINEAR),
];

fn look_up<T: Copy>(what: &str, name: &str, table: &[(&str, T)]) -> Result<T> {
    let found = table.iter().find(|(known, _)| *known == name).map(|(_, value)| *value);
    found.ok_or_else(|| anyhow!(unknown_name(what, name, table.iter().map(|(known, _)| *known))))
}

/// From a channel order and a data type. Also gives the type of a texel as it is stored.
pub fn format([order, data_type]: [String; 2]) -> Result<(Format, CType)> {
    let (stored, scalar) = look_up("channel type", &data_type, &DATA_TYPES)?;
    let format = Format::new(look_up("channel order", &order, &ORDERS)?, stored);
    let format = format.map_err(|_| anyhow!("{order} cannot be combined with {data_type}"))?;
    Ok((format, CType::Array(Arc::new(CType::Scalar(scalar)), Some(format.bytes() as u64 / scalar.size()))))
}

pub fn layout(kind: ImageKind, format: Format, size: &[usize]) -> Result<ImageLayout> {
    ensure!(size.iter().all(|side| (1..=MAX_SIDE).contains(side)), "each size must be from 1 to {MAX_SIDE}");
    let layout = ImageLayout::tight(kind, format, [0, 1, 2].map(|axis| size.get(axis).copied().unwrap_or(1)));
    let axes = layout.dimensions() + usize::from(layout.is_array());
    ensure!(size.len() == axes, "`{}` needs {axes} sizes", kind.type_name());
    Ok(layout)
}

/// From names with `|` between them, as in a kernel.
pub fn sampler(names: &str) -> Result<u32> {
    names.split('|').try_fold(0, |bits, name| Ok(bits | look_up("sampler property", name.trim(), &SAMPLER_BITS)?))
}
