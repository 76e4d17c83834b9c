//! The data files that a launch file names.

mod format;
pub mod npy;
mod npz;
mod text;

use crate::buffer::{Buffer, MAX_BYTES};
use crate::element::Element;
use anyhow::{Context, Result, ensure};
pub use format::Format;
use serde::Deserialize;
use std::path::PathBuf;
use toml::Value;
use wavegrind_files::document::{Document, from_value, read_file};

/// The value of a `file` key: a path, or a table with these keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DataFile {
    pub path: PathBuf,
    /// Which array of an `.npz` file.
    array: Option<String>,
    /// In place of what its name and its first bytes say.
    format: Option<Format>,
}

impl DataFile {
    pub fn parse(value: &Value, document: &Document) -> Result<Self> {
        let file = match value.as_str() {
            Some(path) => Self { path: path.into(), array: None, format: None },
            None => from_value(value)?,
        };
        Ok(Self { path: document.resolve(&file.path), ..file })
    }

    /// Its numbers, as the buffer's bytes.
    pub fn read(&self, buffer: Buffer) -> Result<Vec<u8>> {
        let bytes = read_file(&self.path, MAX_BYTES as u64)?;
        self.decode(bytes, buffer).with_context(|| self.path.display().to_string())
    }

    fn decode(&self, bytes: Vec<u8>, buffer: Buffer) -> Result<Vec<u8>> {
        let format = self.format.map_or_else(|| Format::of_file(&self.path, &bytes, buffer.element), Ok)?;
        ensure!(self.array.is_none() || format == Format::Npz, "it is no .npz file, so it has no `array` to choose");
        match format {
            Format::Npy => npy::read(&bytes, buffer),
            Format::Npz => npz::read(&bytes, self.array.as_deref(), buffer),
            Format::Csv | Format::Tsv | Format::Text => text::read(&bytes, buffer),
            Format::Raw => {
                let element = buffer.element;
                let is_whole = !bytes.is_empty() && bytes.len().is_multiple_of(element.size);
                ensure!(is_whole, "its {} bytes are not one or more elements of `{element}`", bytes.len());
                Ok(bytes)
            }
        }
    }
}

/// A file that holds a buffer's bytes.
pub fn encode(format: Format, name: &str, element: &Element, bytes: &[u8]) -> Result<Vec<u8>> {
    match format {
        Format::Npy => npy::write(bytes, element),
        Format::Npz => npz::write(name, &npy::write(bytes, element)?),
        Format::Csv => Ok(text::write(bytes, element, ",")),
        Format::Tsv => Ok(text::write(bytes, element, "\t")),
        Format::Text => Ok(text::write(bytes, element, " ")),
        Format::Raw => Ok(bytes.into()),
    }
}
