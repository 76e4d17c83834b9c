//! Makes a buffer's elements from an array of numbers, so that none is shifted into its neighbour.

use crate::buffer::{Buffer, zeroed};
use crate::element::Component;
use anyhow::{Result, ensure};

/// `write` is given a number's place in the array, in C order, with the component that it becomes.
pub fn fill(
    buffer: Buffer,
    shape: &[usize],
    write: impl Fn(usize, Component, &mut [u8]) -> Result<()>,
) -> Result<Vec<u8>> {
    let element = buffer.element;
    let numbers: usize = shape.iter().product();
    let stride = numbers_per_element(buffer, shape)?;
    ensure!(numbers.is_multiple_of(stride), "`{element}` takes {stride} numbers, and {numbers} is no multiple of that");
    let mut bytes = zeroed(element, numbers / stride)?;
    for (index, bytes) in bytes.chunks_exact_mut(element.size).enumerate() {
        for (number, &component) in (index * stride..).zip(&element.components) {
            write(number, component, bytes)?;
        }
    }
    Ok(bytes)
}

/// A vector of three has the size of four, so hosts often keep it in four numbers.
fn numbers_per_element(Buffer { element, count, .. }: Buffer, shape: &[usize]) -> Result<usize> {
    let components = element.components.len();
    let axes = Vec::from_iter(shape.iter().copied().filter(|&length| length != 1));
    let row = axes.last().copied().unwrap_or(1);
    let is_flat = axes.len() < 2;
    if element.is_padded_triple()
        && (row == 4 || (is_flat && count.is_some_and(|count| row / 4 == count && row % 4 == 0)))
    {
        return Ok(4);
    }
    let fits = is_flat || row.is_multiple_of(components) || components.is_multiple_of(row);
    ensure!(fits, "its rows have {row} numbers, but `{element}` takes {components}");
    Ok(components)
}
