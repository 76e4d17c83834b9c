//! Images and samplers, by the names that OpenCL gives their properties.

use anyhow::{Result, anyhow, ensure};
use std::sync::Arc;
use wavegrind_findings::unknown_name;
use wavegrind_image::{DataType, Format, ImageKind, ImageLayout, Order, sampler};
use wavegrind_ir::CType;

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

const DATA_TYPES: [(&str, DataType); 12] = [
    ("CL_SNORM_INT8", DataType::Snorm8),
    ("CL_SNORM_INT16", DataType::Snorm16),
    ("CL_UNORM_INT8", DataType::Unorm8),
    ("CL_UNORM_INT16", DataType::Unorm16),
    ("CL_SIGNED_INT8", DataType::Signed8),
    ("CL_SIGNED_INT16", DataType::Signed16),
    ("CL_SIGNED_INT32", DataType::Signed32),
    ("CL_UNSIGNED_INT8", DataType::Unsigned8),
    ("CL_UNSIGNED_INT16", DataType::Unsigned16),
    ("CL_UNSIGNED_INT32", DataType::Unsigned32),
    ("CL_HALF_FLOAT", DataType::Half),
    ("CL_FLOAT", DataType::Float),
];

fn look_up<T: Copy>(what: &str, name: &str, table: &[(&str, T)]) -> Result<T> {
    let found = table.iter().find(|(known, _)| *known == name).map(|(_, value)| *value);
    found.ok_or_else(|| anyhow!(unknown_name(what, name, table.iter().map(|(known, _)| *known))))
}

/// From a channel order and a data type. Also gives the type of a texel as it is stored.
pub fn format([order, data_type]: [String; 2]) -> Result<(Format, CType)> {
    let stored = look_up("channel type", &data_type, &DATA_TYPES)?;
    let format = Format::new(look_up("channel order", &order, &ORDERS)?, stored);
    let format = format.map_err(|_| anyhow!("{order} cannot be combined with {data_type}"))?;
    Ok((format, texel(format)))
}

fn texel(format: Format) -> CType {
    let channel = format.data_type().stored_as();
    CType::Array(Arc::new(CType::Scalar(channel)), Some(format.bytes() as u64 / channel.size()))
}

/// `None` for a packed format.
pub fn stored_type(format: Format) -> Option<CType> {
    DATA_TYPES.iter().any(|(_, stored)| *stored == format.data_type()).then(|| texel(format))
}

pub fn format_names(format: Format) -> Option<[&'static str; 2]> {
    let (order, _) = ORDERS.into_iter().find(|(_, order)| *order == format.order())?;
    let (data_type, _) = DATA_TYPES.into_iter().find(|(_, stored)| *stored == format.data_type())?;
    Some([order, data_type])
}

pub fn sampler_names(bits: u32) -> String {
    sampler::modes(bits).map(|mode| mode.kernel_name).join(" | ")
}

pub fn layout(kind: ImageKind, format: Format, size: &[usize]) -> Result<ImageLayout> {
    ensure!(size.iter().all(|side| (1..=MAX_SIDE).contains(side)), "each size must be from 1 to {MAX_SIDE}");
    let layout = ImageLayout::tight(kind, format, [0, 1, 2].map(|axis| size.get(axis).copied().unwrap_or(1)));
    let axes = layout.axes();
    ensure!(size.len() == axes, "`{}` needs {axes} sizes", kind.type_name());
    Ok(layout)
}

/// An image's texels, without the padding of its rows and slices.
pub fn tighten(layout: Option<ImageLayout>, bytes: &[u8]) -> Vec<u8> {
    let Some(layout) = layout else { return bytes.into() };
    let [width, rows, slices] = layout.size;
    let [texel, row, slice] = layout.strides();
    let starts = (0..slices).flat_map(|z| (0..rows).map(move |y| z * slice + y * row));
    starts.flat_map(|start| &bytes[start..start + width * texel]).copied().collect()
}

/// From names with `|` between them, as in a kernel.
pub fn sampler(names: &str) -> Result<u32> {
    let modes = sampler::PROPERTIES.iter().flat_map(|property| property.modes);
    let table = Vec::from_iter(modes.map(|mode| (mode.kernel_name, mode.bits)));
    names.split('|').try_fold(0, |bits, name| Ok(bits | look_up("sampler property", name.trim(), &table)?))
}
