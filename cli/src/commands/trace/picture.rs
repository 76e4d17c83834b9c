//! Buffers and images as PNG files.

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use wavegrind_image::ImageLayout;
use wavegrind_ir::Scalar;
use wavegrind_launch_file::element::Element;
use wavegrind_launch_file::image::tighten;

#[derive(clap::Args)]
#[command(next_help_heading = "Pictures")]
pub struct Picture {
    /// How many of a buffer's elements make a row [default: that of a square]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    width: Option<u32>,
    /// What to show: all channels, all but alpha, or one in grey
    #[arg(long, value_enum, default_value_t)]
    channels: Channels,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Channels {
    R,
    G,
    B,
    A,
    Rgb,
    #[default]
    Rgba,
}

type Pixel = [u8; 4];

fn level(fraction: f64) -> u8 {
    (fraction * 255.0).round() as u8
}

impl Picture {
    /// Slices and layers lie one below another.
    pub fn of_image(&self, layout: ImageLayout, bytes: &[u8], say: impl Fn(String)) -> Result<Vec<u8>> {
        let format = layout.format;
        let pixel = |texel: &[u8]| format.colour(texel).map(|channel| level(channel.into()));
        self.encode(tighten(Some(layout), bytes).chunks(format.bytes()).map(pixel).collect(), layout.size[0], say)
    }

    /// An `int` or a `uint` holds four channels. Any other scalar is grey, from the least value to the greatest.
    pub fn of_buffer(&self, element: &Element, bytes: &[u8], say: impl Fn(String)) -> Result<Vec<u8>> {
        let elements = || bytes.chunks_exact(element.size);
        let pixels: Vec<Pixel> = match element.components[..] {
            [only] if matches!(only.scalar, Scalar::Int | Scalar::UInt) => bytes.as_chunks().0.into(),
            [only] => {
                let values = || elements().map(|bytes| only.read(bytes).as_float());
                let widen = |(least, most): (f64, f64), value: f64| (least.min(value), most.max(value));
                let (least, most) = match only.scalar {
                    Scalar::UChar => (0.0, 255.0),
                    _ => values().filter(|value| value.is_finite()).fold((f64::INFINITY, f64::NEG_INFINITY), widen),
                };
                values()
                    .map(|value| level((value - least) / (most - least)))
                    .map(|grey| [grey, grey, grey, u8::MAX])
                    .collect()
            }
            ref channels if channels.len() <= 4 => {
                let full = if channels[0].scalar.is_float() { 1.0 } else { 255.0 };
                let pixel = |bytes: &[u8]| {
                    let channel =
                        |number: usize| channels.get(number).map(|own| level(own.read(bytes).as_float() / full));
                    [0, 1, 2, 3].map(|number| channel(number).unwrap_or(if number == 3 { u8::MAX } else { 0 }))
                };
                elements().map(pixel).collect()
            }
            _ => bail!("`{element}` has more than four channels; name another --type"),
        };
        let side = Some(pixels.len().isqrt()).filter(|side| side * side == pixels.len());
        let width = self.width.map(|width| width as usize).or(side);
        let width =
            width.with_context(|| format!("the buffer has {} elements of `{element}`; give --width", pixels.len()))?;
        self.encode(pixels, width, say)
    }

    fn encode(&self, mut pixels: Vec<Pixel>, width: usize, say: impl Fn(String)) -> Result<Vec<u8>> {
        ensure!((1..=pixels.len()).contains(&width), "the buffer has only {} elements", pixels.len());
        if self.channels == Channels::Rgba && pixels.iter().all(|&[.., alpha]| alpha == 0) {
            say("note: alpha is 0 everywhere, so the picture is invisible; try --channels rgb".into());
        }
        for pixel in &mut pixels {
            match self.channels {
                Channels::Rgba => {}
                Channels::Rgb => pixel[3] = u8::MAX,
                one => *pixel = [pixel[one as usize], pixel[one as usize], pixel[one as usize], u8::MAX],
            }
        }
        let height = pixels.len().div_ceil(width);
        let mut file = Vec::new();
        pixels.resize(width * height, [0; 4]);
        let mut encoder = png::Encoder::new(&mut file, width.try_into()?, height.try_into()?);
        encoder.set_color(png::ColorType::Rgba);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(pixels.as_flattened())?;
        writer.finish()?;
        Ok(file)
    }
}
