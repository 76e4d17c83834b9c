//! What becomes of a buffer after the launch: it is printed, saved or compared.

use super::content::zeroed;
use super::device::Device;
use super::element::{Element, Number};
use super::npy;
use crate::terminal;
use anyhow::{Context, Result};
use std::path::PathBuf;
use wavegrind_command::MemoryId;

/// How many wrong elements a message shows.
const SHOWN_MISMATCHES: usize = 4;

pub struct Output {
    pub name: String,
    pub element: Element,
    pub memory: MemoryId,
    pub count: usize,
    pub print: bool,
    pub save: Option<PathBuf>,
    pub expected: Option<Vec<u8>>,
    pub tolerance: f64,
    pub relative_tolerance: f64,
}

impl Output {
    /// Returns what is wrong with the buffer, if it is not as expected.
    pub fn deliver(&self, device: &Device) -> Result<Option<String>> {
        if !self.print && self.save.is_none() && self.expected.is_none() {
            return Ok(None);
        }
        let mut bytes = zeroed(&self.element, self.count)?;
        device.read(self.memory, &mut bytes)?;
        if self.print {
            let elements: Vec<_> = bytes.chunks(self.element.size).map(|bytes| self.element.show(bytes)).collect();
            terminal::print(format!("{} = [{}]\n", self.name, elements.join(", ")))?;
        }
        if let Some(path) = &self.save {
            let npy = npy::is_named(path).then(|| npy::write(&bytes, &self.element)).transpose()?;
            let written = std::fs::write(path, npy.as_ref().unwrap_or(&bytes));
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(self.expected.as_ref().and_then(|expected| self.compare(&bytes, expected)))
    }

    fn compare(&self, actual: &[u8], expected: &[u8]) -> Option<String> {
        let Self { name, element, .. } = self;
        let pairs = actual.chunks(element.size).zip(expected.chunks(element.size)).enumerate();
        let total = pairs.len();
        let mut wrong = pairs.filter(|(_, (actual, expected))| {
            !element.components.iter().all(|component| self.accepts(component.read(actual), component.read(expected)))
        });
        let describe = |(index, (actual, expected))| {
            format!("{name}[{index}] is {}, not {}", element.show(actual), element.show(expected))
        };
        let shown: Vec<String> = wrong.by_ref().take(SHOWN_MISMATCHES).map(describe).collect();
        let count = shown.len() + wrong.count();
        (count > 0).then(|| format!("`{name}` is wrong in {count} of {total} elements: {}", shown.join("; ")))
    }

    fn accepts(&self, actual: Number, expected: Number) -> bool {
        let error = match (actual, expected) {
            (Number::Integer(actual), Number::Integer(expected)) => actual.abs_diff(expected) as f64,
            _ => (actual.as_float() - expected.as_float()).abs(),
        };
        let allowed = self.tolerance + self.relative_tolerance * expected.as_float().abs();
        actual == expected
            || actual.as_float().is_nan() && expected.as_float().is_nan()
            || error.is_finite() && error <= allowed
    }
}
