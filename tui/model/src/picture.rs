//! A sheet's bytes as pixels.

use crate::Sheet;
use wavegrind_image::{DataType, Format, Order};
use wavegrind_ir::Scalar;

/// How bytes make a pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pixels {
    Colour(Format),
    /// Each element is one grey, from the least to the greatest.
    Grey,
}

impl std::fmt::Display for Pixels {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Colour(format) => {
                write!(f, "{} {:?}", format!("{:?}", format.order()).to_uppercase(), format.data_type())
            }
            Self::Grey => f.write_str("grey"),
        }
    }
}

impl Sheet {
    /// The ways to read it, the likeliest first.
    pub fn pixel_formats(&self) -> Vec<Pixels> {
        let common = [(Order::Rgba, DataType::Unorm8), (Order::Bgra, DataType::Unorm8), (Order::Rgba, DataType::Float)];
        let common = common.into_iter().filter_map(|(order, data_type)| Format::new(order, data_type).ok());
        let own = self.image.map(|image| image.format);
        let mut formats =
            Vec::from_iter(own.into_iter().chain(common.filter(|&format| Some(format) != own)).map(Pixels::Colour));
        let is_colour = own.is_some() || matches!(self.scalar, Scalar::UInt | Scalar::UChar);
        formats.insert(if is_colour { formats.len() } else { 0 }, Pixels::Grey);
        formats
    }

    pub fn pixel_bytes(&self, pixels: Pixels) -> usize {
        if let Pixels::Colour(format) = pixels { format.bytes() } else { self.scalar.size() as usize }
    }

    /// The red, green, blue and alpha of the pixel at a byte, from 0 to 1, unless it is undefined.
    pub fn colour(&self, format: Format, at: usize) -> Option<[f32; 4]> {
        let range = at..at + format.bytes();
        self.bytes.undefined.get(range.clone()).filter(|bits| bits.iter().all(|&bits| bits == 0))?;
        Some(format.colour(&self.bytes.data[range]))
    }

    /// The least and the greatest of its finite elements.
    pub fn extremes(&self) -> (f64, f64) {
        let finite = (0..self.len()).filter_map(|index| self.number(index)).filter(|number| number.is_finite());
        finite.fold((f64::MAX, f64::MIN), |(least, greatest), number| (least.min(number), greatest.max(number)))
    }

    /// Says so if the picture has colours, and none of them can be seen.
    pub fn alpha_hint(&self, pixels: Pixels) -> Option<&'static str> {
        let Pixels::Colour(format) = pixels else { return None };
        let mut colours = (0..self.size()).step_by(format.bytes()).filter_map(|at| self.colour(format, at));
        let has_colour =
            colours.try_fold(false, |any, [r, g, b, alpha]| (alpha == 0.0).then_some(any || r + g + b > 0.0))?;
        has_colour.then_some("alpha is 0 in every pixel, so the picture is invisible wherever it is blended")
    }
}
