//! What a buffer holds: literals, generators and files.

use super::element::{Component, Element, Number};
use super::npy;
use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use std::path::PathBuf;
use toml::Value;
use wavegrind_document::{Document, explain, read_file};

/// The limit on one buffer.
const MAX_BYTES: usize = 4 << 30;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Content {
    Values(Value),
    /// Repeated to the buffer's end.
    Fill(Value),
    Range {
        start: Option<Number>,
        step: Option<Number>,
    },
    Random {
        seed: u64,
        min: Option<Number>,
        max: Option<Number>,
    },
    File(PathBuf),
}

/// The size of this many elements.
pub fn byte_size(element: &Element, count: usize) -> Result<usize> {
    ensure!(count > 0, "a buffer cannot be empty");
    let size = count.checked_mul(element.size).filter(|&size| size <= MAX_BYTES);
    size.with_context(|| format!("{count} elements of `{element}` pass the limit of {MAX_BYTES} bytes"))
}

pub fn zeroed(element: &Element, count: usize) -> Result<Vec<u8>> {
    let (size, mut bytes) = (byte_size(element, count)?, Vec::new());
    bytes.try_reserve_exact(size).with_context(|| format!("cannot allocate {size} bytes"))?;
    bytes.resize(size, 0);
    Ok(bytes)
}

/// How many elements this many numbers make.
pub fn whole_elements(element: &Element, numbers: usize) -> Result<usize> {
    let each = element.components.len();
    ensure!(numbers.is_multiple_of(each), "`{element}` takes {each} numbers, and {numbers} is no multiple of that");
    Ok(numbers / each)
}

impl Content {
    pub const KEYS: [&str; 5] = ["values", "fill", "range", "random", "file"];

    /// A table with one of [`Self::KEYS`], or for short an array of values or a number to fill with.
    pub fn parse(value: &Value) -> Result<Self> {
        match value {
            Value::Table(table) if table.len() != 1 => bail!("give one of `{}`", Self::KEYS.join("`, `")),
            Value::Table(_) => value.clone().try_into().map_err(|error| anyhow!(explain(&error))),
            Value::Array(_) => Ok(Self::Values(value.clone())),
            _ => Ok(Self::Fill(value.clone())),
        }
    }

    /// Its bytes. Generators need `count`, and the others must agree with it.
    pub fn bytes(&self, element: &Element, count: Option<usize>, document: &Document) -> Result<Vec<u8>> {
        let needed = || count.context("the key `count` is missing");
        let bytes = match self {
            Self::Values(values) => {
                let numbers = Number::parse_all(values)?;
                generate(element, whole_elements(element, numbers.len())?, |index, _| Ok(numbers[index]))?
            }
            Self::Fill(pattern) => {
                let numbers = Number::parse_all(pattern)?;
                ensure!(!numbers.is_empty(), "there is nothing to fill with");
                generate(element, needed()?, |index, _| Ok(numbers[index % numbers.len()]))?
            }
            Self::Range { start, step } => generate(element, needed()?, |index, _| Ok(nth(*start, *step, index)))?,
            Self::Random { seed, min, max } => {
                generate(element, needed()?, |index, component| random(mix(*seed, index), component, *min, *max))?
            }
            Self::File(path) => {
                let path = document.resolve(path);
                let bytes = read_file(&path, MAX_BYTES as u64)?;
                let bytes = if npy::is_named(&path) { npy::read(&bytes, element) } else { raw(bytes, element) };
                bytes.with_context(|| path.display().to_string())?
            }
        };
        let found = bytes.len() / element.size;
        ensure!(
            count.is_none_or(|count| count == found),
            "{found} elements are given, but the buffer has {}",
            needed()?
        );
        Ok(bytes)
    }
}

fn raw(bytes: Vec<u8>, element: &Element) -> Result<Vec<u8>> {
    let whole = !bytes.is_empty() && bytes.len().is_multiple_of(element.size);
    ensure!(whole, "its {} bytes are not one or more elements of `{element}`", bytes.len());
    Ok(bytes)
}

fn generate(element: &Element, count: usize, number: impl Fn(usize, Component) -> Result<Number>) -> Result<Vec<u8>> {
    let mut bytes = zeroed(element, count)?;
    for (index, component) in element.repeated(count).enumerate() {
        component.write(number(index, component)?, &mut bytes)?;
    }
    Ok(bytes)
}

fn nth(start: Option<Number>, step: Option<Number>, index: usize) -> Number {
    match (start.unwrap_or(Number::Integer(0)), step.unwrap_or(Number::Integer(1))) {
        (Number::Integer(start), Number::Integer(step)) => Number::Integer(start + step * index as i128),
        (start, step) => Number::Float(start.as_float() + step.as_float() * index as f64),
    }
}

/// SplitMix64. A seed's numbers are part of the file format, so they must not depend on a library's version.
fn mix(seed: u64, index: usize) -> u64 {
    let state = seed.wrapping_add(0x9E37_79B9_7F4A_7C15u64.wrapping_mul(index as u64 + 1));
    let state = (state ^ state >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let state = (state ^ state >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    state ^ state >> 31
}

fn random(bits: u64, component: Component, min: Option<Number>, max: Option<Number>) -> Result<Number> {
    if component.scalar.is_float() {
        let (min, max) = (min.map_or(0.0, Number::as_float), max.map_or(1.0, Number::as_float));
        ensure!(min <= max, "`min` is above `max`");
        return Ok(Number::Float(min + (max - min) * ((bits >> 11) as f64 / (1u64 << 53) as f64)));
    }
    let (least, greatest) = component.limits();
    let (Number::Integer(min), Number::Integer(max)) =
        (min.unwrap_or(Number::Integer(least)), max.unwrap_or(Number::Integer(greatest)))
    else {
        bail!("`min` and `max` must be integers for `{}`", component.scalar.name());
    };
    ensure!(min <= max, "`min` is above `max`");
    Ok(Number::Integer(min + i128::from(bits) % (max - min + 1)))
}
