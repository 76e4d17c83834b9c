//! A program's source, which the tool needs in order to find its file.

use wavegrind_findings::digest;

/// The run's folder has each text once, however many findings lie in it.
pub struct SourceText {
    pub text: String,
    /// Its file's name in that folder.
    pub(crate) name: String,
}

impl SourceText {
    pub fn new(bytes: &[u8]) -> Self {
        Self { text: String::from_utf8_lossy(bytes).into(), name: format!("source-{}", digest([bytes])) }
    }
}
