//! Channel orders and data types, and which pairs of them exist.

use wavegrind_ir::{Scalar, Texel};

/// The largest texel of any format.
pub const MAX_TEXEL_BYTES: usize = 16;

/// The values are those of `cl_channel_order` and of `CLK_*` in kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    R = 0x10B0,
    A = 0x10B1,
    Rg = 0x10B2,
    Ra = 0x10B3,
    Rgb = 0x10B4,
    Rgba = 0x10B5,
    Bgra = 0x10B6,
    Argb = 0x10B7,
    Intensity = 0x10B8,
    Luminance = 0x10B9,
    Rgbx = 0x10BC,
    Srgba = 0x10C1,
    Sbgra = 0x10C2,
    Abgr = 0x10C3,
}

/// The values are those of `cl_channel_type` and of `CLK_*` in kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DataType {
    Snorm8 = 0x10D0,
    Snorm16,
    Unorm8,
    Unorm16,
    Unorm565,
    Unorm555,
    Unorm101010,
    Signed8,
    Signed16,
    Signed32,
    Unsigned8,
    Unsigned16,
    Unsigned32,
    Half,
    Float,
}

impl Order {
    const ALL: [Self; 14] = {
        use Order::*;
        [R, A, Rg, Ra, Rgb, Rgba, Bgra, Argb, Intensity, Luminance, Rgbx, Srgba, Sbgra, Abgr]
    };

    /// Which of red, green, blue and alpha each stored channel holds.
    #[inline]
    pub fn channels(self) -> &'static [usize] {
        match self {
            Self::R | Self::Intensity | Self::Luminance => &[0],
            Self::A => &[3],
            Self::Rg => &[0, 1],
            Self::Ra => &[0, 3],
            Self::Rgb | Self::Rgbx => &[0, 1, 2],
            Self::Rgba | Self::Srgba => &[0, 1, 2, 3],
            Self::Bgra | Self::Sbgra => &[2, 1, 0, 3],
            Self::Argb => &[3, 0, 1, 2],
            Self::Abgr => &[3, 2, 1, 0],
        }
    }

    pub fn is_srgb(self) -> bool {
        matches!(self, Self::Srgba | Self::Sbgra)
    }
}

impl DataType {
    const ALL: [Self; 15] = {
        use DataType::*;
        [
            Snorm8,
            Snorm16,
            Unorm8,
            Unorm16,
            Unorm565,
            Unorm555,
            Unorm101010,
            Signed8,
            Signed16,
            Signed32,
            Unsigned8,
            Unsigned16,
            Unsigned32,
            Half,
            Float,
        ]
    };

    /// The type that holds one channel or, for a packed type, all three.
    pub fn stored_as(self) -> Scalar {
        match self {
            Self::Snorm8 | Self::Signed8 => Scalar::Char,
            Self::Unorm8 | Self::Unsigned8 => Scalar::UChar,
            Self::Snorm16 | Self::Signed16 => Scalar::Short,
            Self::Unorm16 | Self::Unsigned16 | Self::Unorm565 | Self::Unorm555 => Scalar::UShort,
            Self::Signed32 => Scalar::Int,
            Self::Unsigned32 | Self::Unorm101010 => Scalar::UInt,
            Self::Half => Scalar::Half,
            Self::Float => Scalar::Float,
        }
    }

    /// The size of one channel or, for a packed type, of all three.
    #[inline]
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::Snorm8 | Self::Unorm8 | Self::Signed8 | Self::Unsigned8 => 1,
            Self::Unorm101010 | Self::Signed32 | Self::Unsigned32 | Self::Float => 4,
            _ => 2,
        }
    }

    /// For a packed type, the shift and the largest value of red, green and blue.
    #[inline]
    pub(crate) fn fields(self) -> Option<[(u32, u32); 3]> {
        match self {
            Self::Unorm565 => Some([(11, 31), (5, 63), (0, 31)]),
            Self::Unorm555 => Some([(10, 31), (5, 31), (0, 31)]),
            Self::Unorm101010 => Some([(20, 1023), (10, 1023), (0, 1023)]),
            _ => None,
        }
    }
}

/// Why there is no [`Format`] for a `cl_image_format`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FormatError {
    /// The specification has no such format.
    Invalid,
    /// It is an optional one that the device lacks.
    Unsupported,
}

/// A supported format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    pub(crate) order: Order,
    pub(crate) data_type: DataType,
}

impl Format {
    pub fn new(order: Order, data_type: DataType) -> Result<Self, FormatError> {
        let format = Self { order, data_type };
        let packed = data_type.fields().is_some();
        let valid = match order {
            Order::Rgb | Order::Rgbx => packed,
            _ if packed => false,
            Order::Intensity | Order::Luminance => format.texel() == Texel::Float,
            Order::Bgra | Order::Argb | Order::Abgr => data_type.bytes() == 1,
            Order::Srgba | Order::Sbgra => data_type == DataType::Unorm8,
            _ => true,
        };
        if valid { Ok(format) } else { Err(FormatError::Invalid) }
    }

    /// From the two fields of a `cl_image_format`.
    pub fn from_cl(order: u32, data_type: u32) -> Result<Self, FormatError> {
        const CL_UNORM_INT_101010_2: u32 = 0x10E0;
        let known_order = Order::ALL.into_iter().find(|&known| known as u32 == order);
        let known_type = DataType::ALL.into_iter().find(|&known| known as u32 == data_type);
        let specified = (Order::R as u32..=Order::Abgr as u32).contains(&order)
            && (DataType::Snorm8 as u32..=CL_UNORM_INT_101010_2).contains(&data_type);
        match known_order.zip(known_type) {
            Some((order, data_type)) => Self::new(order, data_type),
            None if specified => Err(FormatError::Unsupported),
            None => Err(FormatError::Invalid),
        }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        let with_order = |order| DataType::ALL.into_iter().filter_map(move |ty| Self::new(order, ty).ok());
        Order::ALL.into_iter().flat_map(with_order)
    }

    pub fn order(self) -> Order {
        self.order
    }

    pub fn data_type(self) -> DataType {
        self.data_type
    }

    /// The size of a texel.
    #[inline]
    pub fn bytes(self) -> usize {
        self.data_type.bytes() * if self.data_type.fields().is_some() { 1 } else { self.order.channels().len() }
    }

    /// The type that kernels must read and write it as. With another, the result is undefined.
    #[inline]
    pub fn texel(self) -> Texel {
        match self.data_type {
            DataType::Signed8 | DataType::Signed16 | DataType::Signed32 => Texel::Signed,
            DataType::Unsigned8 | DataType::Unsigned16 | DataType::Unsigned32 => Texel::Unsigned,
            _ => Texel::Float,
        }
    }
}
