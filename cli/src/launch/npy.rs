//! NumPy's .npy files.

use super::content::{whole_elements, zeroed};
use super::element::Element;
use anyhow::{Context, Result, ensure};
use npyz::{DType, NpyHeader, Order};
use std::path::Path;

pub fn is_named(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "npy")
}

/// NumPy's name for the type of the element's numbers, such as `<f4`.
pub fn descriptor(element: &Element) -> Result<String> {
    let scalar = element.components[0].scalar;
    let uniform = element.components.iter().all(|component| component.scalar == scalar);
    ensure!(uniform, "`{element}` mixes types, so it needs a raw file, not a .npy one");
    let class = match scalar {
        _ if scalar.is_float() => 'f',
        _ if scalar.is_signed_integer() => 'i',
        _ => 'u',
    };
    Ok(format!("{}{class}{}", if scalar.size() == 1 { '|' } else { '<' }, scalar.size()))
}

/// The array's numbers in order, as elements. Its shape does not matter.
pub fn read(mut file: &[u8], element: &Element) -> Result<Vec<u8>> {
    let header = NpyHeader::from_reader(&mut file).context("it is not a .npy file")?;
    let (found, needed) = (header.dtype(), descriptor(element)?);
    let right_type = matches!(&found, DType::Plain(found) if found.to_string() == needed);
    ensure!(right_type, "it holds {}, but `{element}` needs '{needed}'", found.descr());
    ensure!(header.order() == Order::C || header.shape().len() < 2, "it is in Fortran order; save it in C order");

    let numbers = file.chunks_exact(element.components[0].range().len());
    ensure!(numbers.len() as u64 == header.len(), "it holds {} of its {} numbers", numbers.len(), header.len());
    let count = whole_elements(element, numbers.len())?;
    let mut bytes = zeroed(element, count)?;
    for (component, number) in element.repeated(count).zip(numbers) {
        bytes[component.range()].copy_from_slice(number);
    }
    Ok(bytes)
}

/// An array with a row for each element. npyz writes only typed data, and these are bytes already.
pub fn write(bytes: &[u8], element: &Element) -> Result<Vec<u8>> {
    const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
    const HEADER_BYTES: u16 = 128 - MAGIC.len() as u16 - 2;

    let count = bytes.len() / element.size;
    let columns = Some(element.components.len()).filter(|&columns| columns > 1).map(|columns| columns.to_string());
    let shape = format!("({count},{})", columns.unwrap_or_default());
    let header = format!("{{'descr': '{}', 'fortran_order': False, 'shape': {shape}}}", descriptor(element)?);
    let header = format!("{header:0$}\n", usize::from(HEADER_BYTES) - 1);
    let mut file = [MAGIC, &HEADER_BYTES.to_le_bytes(), header.as_bytes()].concat();
    file.extend(element.repeated(count).flat_map(|component| &bytes[component.range()]));
    Ok(file)
}
