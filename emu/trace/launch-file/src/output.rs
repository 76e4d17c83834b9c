//! What becomes of a buffer after the launch: it is printed, saved or compared.

use crate::Listener;
use crate::buffer::zeroed;
use crate::data::{self, Format};
use crate::device::Device;
use crate::element::{Element, Number};
use anyhow::Result;
use wavegrind_command::MemoryId;

/// How many wrong elements a message shows.
const SHOWN_MISMATCHES: usize = 4;

pub struct Output {
    pub name: String,
    pub element: Element,
    pub memory: MemoryId,
    pub count: usize,
    pub print: bool,
    pub save: Option<(wavegrind_files::Output, Format)>,
    pub expected: Option<Vec<u8>>,
    pub tolerance: f64,
    pub relative_tolerance: f64,
}

impl Output {
    /// Returns what is wrong with the buffer, if it is not as expected. After a hang it is only printed.
    pub fn deliver(&self, device: &Device, hung: bool, listener: &mut dyn Listener) -> Result<Option<String>> {
        if !self.print && self.save.is_none() && self.expected.is_none() {
            return Ok(None);
        }
        let mut bytes = zeroed(&self.element, self.count)?;
        device.read(self.memory, &mut bytes)?;
        if self.print {
            let elements: Vec<_> = bytes.chunks(self.element.size).map(|bytes| self.element.show(bytes)).collect();
            listener.buffer_printed(&self.name, &elements)?;
        }
        if hung {
            let left_out = match (&self.save, &self.expected) {
                (None, None) => return Ok(None),
                (Some(_), None) => "saved",
                (None, Some(_)) => "compared",
                (Some(_), Some(_)) => "saved or compared",
            };
            return Ok(Some(format!("`{}` was not {left_out}, as the launch did not finish", self.name)));
        }
        if let Some((file, format)) = &self.save {
            file.write(data::encode(*format, &self.name, &self.element, &bytes)?)?;
        }
        let Some(expected) = &self.expected else { return Ok(None) };
        Ok(self.compare(&bytes, device.undefined_bits(self.memory)?.as_deref(), expected))
    }

    fn compare(&self, actual: &[u8], undefined: Option<&[u8]>, expected: &[u8]) -> Option<String> {
        let Self { name, element, .. } = self;
        // Padding need not be written.
        let is_unset = |index: usize| {
            let bits = undefined.map(|bits| &bits[index * element.size..]);
            bits.is_some_and(|bits| {
                element.components.iter().flat_map(|part| &bits[part.range()]).any(|&bits| bits != 0)
            })
        };
        let pairs = actual.chunks(element.size).zip(expected.chunks(element.size)).enumerate();
        let total = pairs.len();
        let mut wrong = pairs.filter(|&(index, (actual, expected))| {
            is_unset(index)
                || !element
                    .components
                    .iter()
                    .all(|component| self.accepts(component.read(actual), component.read(expected)))
        });
        let describe = |(index, (actual, expected))| match is_unset(index) {
            true => format!("{name}[{index}] has bytes that nothing wrote"),
            false => format!("{name}[{index}] is {}, not {}", element.show(actual), element.show(expected)),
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
