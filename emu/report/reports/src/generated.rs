//! Source that no file holds, as a file.

use std::path::Path;
use wavegrind_findings::layout::LaidOut;
use wavegrind_findings::{Location, digest};

const PREFIX: &str = "source-";
const EXTENSION: &str = ".cl";

/// Whether a path is that of a source that has been saved.
pub fn is_generated(path: &Path) -> bool {
    let digest = path.file_name().and_then(|name| name.to_str()?.strip_prefix(PREFIX)?.strip_suffix(EXTENSION));
    digest.is_some_and(|digest| digest.len() == 16 && digest.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

pub struct Generated {
    /// It follows from the text, so all runs agree on it.
    pub name: String,
    pub laid_out: LaidOut,
    /// As the program gave them.
    lines: Vec<String>,
}

impl Generated {
    pub fn new(source: &str) -> Self {
        let laid_out = LaidOut::new(source);
        let name = format!("{PREFIX}{}{EXTENSION}", digest([&laid_out.text]));
        Self { name, laid_out, lines: source.trim_end_matches('\0').lines().map(String::from).collect() }
    }

    /// The same place in the file. `None` if this source does not have it.
    pub fn translate(&self, at: &Location) -> Option<Location> {
        let has_text = |&line: &u32| self.lines.get((line as usize).wrapping_sub(1)) == Some(&at.text);
        // After a `#line` directive only the text tells, and only if no other line has the same.
        let mut alike = (1..=self.lines.len() as u32).filter(has_text);
        let line = Some(at.line).filter(has_text).or_else(|| alike.next().filter(|_| alike.next().is_none()))?;
        let (line, column) = self.laid_out.place(line, at.column)?;
        let text = at.statement();
        let length = at.length.min((text.len() as u32 + 1).saturating_sub(column));
        Some(Location { file: self.name.clone(), line, column, length, text, ..at.clone() })
    }
}
