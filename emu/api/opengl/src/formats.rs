//! The internal formats of textures that have an image format in OpenCL.

use crate::{Error, Result};
use wavegrind_image::{DataType, Format, Order};
use wavegrind_ir::Texel;

const GL_RGBA: u32 = 0x1908;
const GL_UNSIGNED_BYTE: u32 = 0x1401;
const GL_RED: u32 = 0x1903;
const GL_RG: u32 = 0x8227;
const GL_RED_INTEGER: u32 = 0x8D94;
const GL_RG_INTEGER: u32 = 0x8228;
const GL_RGBA_INTEGER: u32 = 0x8D99;
const GL_SRGB8_ALPHA8: u32 = 0x8C43;

const ORDERS: [Order; 3] = [Order::R, Order::Rg, Order::Rgba];

/// For each data type, OpenGL's pixel type, and its internal formats with one, two and four channels.
const SIZED: [(DataType, u32, [u32; 3]); 12] = [
    (DataType::Unorm8, GL_UNSIGNED_BYTE, [0x8229, 0x822B, 0x8058]),
    (DataType::Unorm16, 0x1403, [0x822A, 0x822C, 0x805B]),
    (DataType::Snorm8, 0x1400, [0x8F94, 0x8F95, 0x8F97]),
    (DataType::Snorm16, 0x1402, [0x8F98, 0x8F99, 0x8F9B]),
    (DataType::Signed8, 0x1400, [0x8231, 0x8237, 0x8D8E]),
    (DataType::Signed16, 0x1402, [0x8233, 0x8239, 0x8D88]),
    (DataType::Signed32, 0x1404, [0x8235, 0x823B, 0x8D82]),
    (DataType::Unsigned8, GL_UNSIGNED_BYTE, [0x8232, 0x8238, 0x8D7C]),
    (DataType::Unsigned16, 0x1403, [0x8234, 0x823A, 0x8D76]),
    (DataType::Unsigned32, 0x1405, [0x8236, 0x823C, 0x8D70]),
    (DataType::Half, 0x140B, [0x822D, 0x822F, 0x881A]),
    (DataType::Float, 0x1406, [0x822E, 0x8230, 0x8814]),
];

/// An image format, and the `format` and `type` with which OpenGL moves such texels unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PixelFormat {
    pub internal: u32,
    pub image: Format,
    pub format: u32,
    pub pixel_type: u32,
}

impl PixelFormat {
    /// `red_bits` tells what the driver has chosen for a format that names no size.
    pub fn of(internal: u32, red_bits: i32) -> Result<Self> {
        let known = "only those with 1, 2 or 4 colour channels of 8, 16 or 32 bits are, such as GL_RGBA8";
        Self::find(internal, red_bits)
            .ok_or_else(|| Error::Format(format!("the internal format {internal:#x} is not supported: {known}")))
    }

    fn find(internal: u32, red_bits: i32) -> Option<Self> {
        let (order, data_type, pixel_type) = match internal {
            GL_SRGB8_ALPHA8 => (Order::Srgba, DataType::Unorm8, GL_UNSIGNED_BYTE),
            GL_RED if red_bits == 8 => (Order::R, DataType::Unorm8, GL_UNSIGNED_BYTE),
            GL_RG if red_bits == 8 => (Order::Rg, DataType::Unorm8, GL_UNSIGNED_BYTE),
            // OpenGL 1.0 gave only the number of channels.
            GL_RGBA | 4 if red_bits == 8 => (Order::Rgba, DataType::Unorm8, GL_UNSIGNED_BYTE),
            _ => SIZED.into_iter().find_map(|(data_type, pixel_type, formats)| {
                let position = formats.into_iter().position(|format| format == internal)?;
                Some((ORDERS[position], data_type, pixel_type))
            })?,
        };
        let image = Format::new(order, data_type).ok()?;
        let format = match (order, image.texel()) {
            (Order::R, Texel::Float) => GL_RED,
            (Order::Rg, Texel::Float) => GL_RG,
            (_, Texel::Float) => GL_RGBA,
            (Order::R, _) => GL_RED_INTEGER,
            (Order::Rg, _) => GL_RG_INTEGER,
            _ => GL_RGBA_INTEGER,
        };
        Some(Self { internal, image, format, pixel_type })
    }

    /// Whether OpenGL ES must be able to read these from any framebuffer that has them.
    pub fn is_always_readable(self) -> bool {
        use DataType::*;
        self.image.order().channels().len() == 4
            && matches!(self.image.data_type(), Unorm8 | Signed32 | Unsigned32 | Float)
    }
}
