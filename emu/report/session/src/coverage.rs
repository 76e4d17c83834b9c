//! What a process tells of the kernels that it has built, and of what it has run of them.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum News {
    Built(Outline),
    /// A kernel has had its first launch, or has run blocks for the first time.
    Ran {
        program: String,
        kernel: usize,
        marks: Vec<u32>,
    },
    BuildFailed(FailedBuild),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FailedBuild {
    /// The first of its log.
    pub error: String,
    /// Of its source and its log.
    pub digest: String,
}

/// All that a program could run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    /// Programs with the same outline have the same id.
    pub id: String,
    pub kernels: Vec<KernelId>,
    /// Empty unless the run follows lines.
    pub files: Vec<File>,
}

/// Builds of one text count as one kernel, whatever their options and whatever lies around it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct KernelId {
    pub name: String,
    /// Of its text.
    pub digest: String,
}

/// A source string, or a file that one includes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct File {
    pub name: String,
    pub text: String,
    pub points: Vec<Point>,
}

/// The start of a statement or of a function, which has run if the block with this mark has.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Point {
    pub mark: u32,
    /// In the file's text, as is the column.
    pub line: u32,
    pub column: u32,
    /// The file and the line that a `#line` directive gives it.
    pub presumed: Option<(String, u32)>,
    /// The function's name, if it is the start of one.
    pub function: Option<String>,
}
