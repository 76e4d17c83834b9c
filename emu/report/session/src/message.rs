//! What a process writes to the run's log, for the tool to read.

use crate::coverage::News;
use serde::{Deserialize, Serialize};
use wavegrind_findings::{Finding, HostFrame};

/// A line of the log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Message {
    Finding(Box<Recorded>),
    Coverage(Covered),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Covered {
    pub news: News,
    /// The process's working directory and its stack, which tell where its sources may lie.
    pub directory: String,
    pub host_stack: Vec<HostFrame>,
}

/// The first occurrence of a finding in one process and one test.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recorded {
    pub finding: Finding,
    /// Names the text that locations in [`crate::SOURCE_NAME`] refer to, for [`crate::Folder::source`].
    pub source: Option<String>,
    pub related: Option<Related>,
    /// The process's working directory, which relative file names start from.
    pub directory: String,
    pub test: Option<String>,
    /// Whether the process may still withdraw it, so that it stands only if it has occurrences when the run ends.
    pub is_provisional: bool,
    /// Where its occurrences are counted.
    pub(crate) slot: Option<usize>,
}

/// A finding's second place, such as the other side of a race. The tool makes a note of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Related {
    /// What happens there. The note goes on with "at" and the place.
    pub label: String,
    pub frames: Vec<HostFrame>,
}
