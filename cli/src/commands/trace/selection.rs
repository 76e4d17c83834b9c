//! How options name bytes, types and work-items.

use anyhow::{Context, Result, ensure};
use std::ops::Range;
use wavegrind_ir::Target;
use wavegrind_launch_file::element::Element;
use wavegrind_replay::{Buffer, Name};

#[derive(clap::Args)]
pub struct Selection {
    /// A buffer's or an image's number, or the name of a kernel's argument or variable
    #[arg(long, value_name = "N|NAME")]
    pub buffer: Option<Name>,
    /// Bytes: the one at START, or those from START up to END
    #[arg(long,  value_name = "START[..END]", value_parser = range, allow_hyphen_values = true)]
    range: Option<Range<i64>>,
    /// Elements, in place of bytes
    #[arg(long, value_name = "START[..END]", value_parser = range, conflicts_with = "range", requires = "buffer")]
    element: Option<Range<i64>>,
    /// The elements' type, such as `float4` [default: the kernel argument's]
    #[arg(long = "type", value_name = "TYPE")]
    type_name: Option<String>,
}

impl Selection {
    pub fn element(&self, buffer: Option<&Buffer>) -> Result<Option<Element>> {
        element(self.type_name.as_deref(), buffer)
    }

    pub fn bytes(&self, element: Option<&Element>) -> Result<Option<Range<i64>>> {
        let Some(Range { start, end }) = self.element else { return Ok(self.range.clone()) };
        let size = element.context("the trace does not tell the elements' type; give --type")?.size as i64;
        Ok(Some(start.saturating_mul(size)..end.saturating_mul(size)))
    }
}

/// The type that the user names, or else the one that the trace has for a buffer.
pub fn element(name: Option<&str>, buffer: Option<&Buffer>) -> Result<Option<Element>> {
    if let Some(name) = name {
        return Element::named(name, Target::default()).map(Some);
    }
    let texel = |buffer: &Buffer| {
        Some((wavegrind_launch_file::image::stored_type(buffer.object.image?.format)?, Target::default()))
    };
    let known = buffer.and_then(|buffer| buffer.element.clone().or_else(|| texel(buffer)));
    Ok(known.and_then(|(ty, target)| Element::of(&ty, target).ok()))
}

fn range(text: &str) -> Result<Range<i64>> {
    let number = |text: &str| match text.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16),
        None => text.parse(),
    };
    let range = match text.split_once("..") {
        Some((start, end)) => number(start)?..number(end)?,
        None => number(text)?..number(text)?.saturating_add(1),
    };
    ensure!(!range.is_empty(), "the range is empty; its end is not part of it");
    Ok(range)
}

/// Axes that are left out are 0.
pub fn id(text: &str) -> Result<[u64; 3]> {
    let numbers = text.split(',').map(|number| number.trim().parse()).collect::<Result<Vec<u64>, _>>()?;
    ensure!(numbers.len() <= 3, "an id has at most three numbers");
    Ok([0, 1, 2].map(|axis| numbers.get(axis).copied().unwrap_or(0)))
}
