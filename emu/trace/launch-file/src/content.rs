//! What a buffer holds: literals, generators and files.

use crate::array;
use crate::buffer::{Buffer, zeroed};
use crate::data::DataFile;
use crate::element::{Component, Element, Number};
use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use toml::Value;
use wavegrind_files::document::{Document, from_value};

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
    File(Value),
}

impl Content {
    pub const KEYS: [&str; 5] = ["values", "fill", "range", "random", "file"];

    /// A table with one of [`Self::KEYS`], or for short an array of values or a number to fill with.
    pub fn parse(value: &Value) -> Result<Self> {
        match value {
            Value::Table(table) if table.len() != 1 => bail!("give one of `{}`", Self::KEYS.join("`, `")),
            Value::Table(_) => from_value(value),
            Value::Array(_) => Ok(Self::Values(value.clone())),
            _ => Ok(Self::Fill(value.clone())),
        }
    }

    /// Its bytes. Generators need `count`, and the others must agree with it.
    pub fn bytes(&self, buffer: Buffer, document: &Document) -> Result<Vec<u8>> {
        let Buffer { element, count, .. } = buffer;
        let needed = || count.context("the key `count` is missing");
        let bytes = match self {
            Self::Values(values) => {
                let numbers = Number::parse_all(values)?;
                array::fill(buffer, &shape(values, numbers.len()), |index, component, bytes| {
                    component.check_fits(numbers[index])?;
                    component.write(numbers[index], bytes)
                })?
            }
            Self::Fill(pattern) => {
                let numbers = Number::parse_all(pattern)?;
                ensure!(!numbers.is_empty(), "there is nothing to fill with");
                generate(element, needed()?, |index, component| {
                    let number = numbers[index % numbers.len()];
                    component.check_fits(number).map(|()| number)
                })?
            }
            Self::Range { start, step } => {
                check_bounds(element, &[*start])?;
                generate(element, needed()?, |index, _| finite(nth(*start, *step, index)))?
            }
            Self::Random { seed, min, max } => {
                check_bounds(element, &[*min, *max])?;
                generate(element, needed()?, |index, component| random(mix(*seed, index), component, *min, *max))?
            }
            Self::File(file) => DataFile::parse(file, document)?.read(buffer)?,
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

/// Rows and columns if the values are a list of lists of one length, and else one axis.
fn shape(values: &Value, numbers: usize) -> Vec<usize> {
    let rows = values.as_array().map_or(&[][..], Vec::as_slice);
    let columns = rows.first().and_then(Value::as_array).map_or(0, Vec::len);
    let is_row =
        |row: &Value| row.as_array().is_some_and(|row| row.len() == columns && !row.iter().any(Value::is_array));
    if columns > 0 && rows.iter().all(is_row) { vec![rows.len(), columns] } else { vec![numbers] }
}

/// A generator's bounds must fit, whether or not it reaches them.
fn check_bounds(element: &Element, bounds: &[Option<Number>]) -> Result<()> {
    let check = |&bound| element.components.iter().try_for_each(|component| component.check_fits(bound));
    bounds.iter().flatten().try_for_each(check)
}

fn finite(number: Number) -> Result<Number> {
    ensure!(number.as_float().is_finite(), "its numbers are not all finite");
    Ok(number)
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
        let min = min.map_or(0.0, Number::as_float);
        let max = max.map_or(1.0, Number::as_float);
        ensure!(min <= max, "`min` is above `max`");
        return finite(Number::Float(min + (max - min) * ((bits >> 11) as f64 / (1u64 << 53) as f64)));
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
