//! A buffer that is to be filled, and the limit on its size.

use crate::element::Element;
use anyhow::{Context, Result, ensure};

/// The limit on one buffer.
pub const MAX_BYTES: usize = 4 << 30;

/// The argument that some numbers are meant for.
#[derive(Clone, Copy)]
pub struct Buffer<'a> {
    pub name: &'a str,
    pub element: &'a Element,
    /// `None` if it takes its size from them.
    pub count: Option<usize>,
}

/// The size of this many elements.
pub fn byte_size(element: &Element, count: usize) -> Result<usize> {
    ensure!(count > 0, "a buffer cannot be empty");
    let size = count.checked_mul(element.size).filter(|&size| size <= MAX_BYTES);
    size.with_context(|| format!("{count} elements of `{element}` pass the limit of {MAX_BYTES} bytes"))
}

pub fn zeroed(element: &Element, count: usize) -> Result<Vec<u8>> {
    let size = byte_size(element, count)?;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size).with_context(|| format!("cannot allocate {size} bytes"))?;
    bytes.resize(size, 0);
    Ok(bytes)
}
