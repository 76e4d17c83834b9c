//! The JSON report's `coverage`.

use crate::coverage::{Coverage, FailedBuild, File, KernelId};
use crate::is_generated;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::Path;

#[derive(Serialize, Deserialize)]
pub struct WireCoverage {
    kernels: Vec<WireKernel>,
    failed_builds: BTreeSet<FailedBuild>,
    #[serde(skip_serializing_if = "Option::is_none")]
    files: Option<Vec<WireFile>>,
}

#[derive(Serialize, Deserialize)]
struct WireKernel {
    name: String,
    digest: String,
    ran: bool,
}

#[derive(Serialize, Deserialize)]
struct WireFile {
    file: String,
    ran: Vec<u32>,
    missed: Vec<u32>,
    functions: Vec<WireFunction>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct WireFunction {
    name: String,
    line: u32,
    ran: bool,
}

impl From<&Coverage> for WireCoverage {
    fn from(coverage: &Coverage) -> Self {
        let kernel = |(KernelId { name, digest }, ran)| WireKernel { name, digest, ran };
        let file = |(path, file): (&String, &File)| {
            let lines = |wanted: bool| file.lines.iter().filter(move |(_, ran)| **ran == wanted).map(|(&line, _)| line);
            let function = |(name, (line, ran))| WireFunction { name, line, ran };
            WireFile {
                file: path.clone(),
                ran: lines(true).collect(),
                missed: lines(false).collect(),
                functions: file.functions.clone().into_iter().map(function).collect(),
                text: file.text.clone(),
            }
        };
        Self {
            kernels: coverage.kernels.clone().into_iter().map(kernel).collect(),
            failed_builds: coverage.failed_builds.clone(),
            files: (!coverage.lacks_lines).then(|| coverage.files.iter().map(file).collect()),
        }
    }
}

impl TryFrom<WireCoverage> for Coverage {
    type Error = String;

    fn try_from(WireCoverage { kernels, failed_builds, files }: WireCoverage) -> Result<Self, String> {
        let kernel = |WireKernel { name, digest, ran }| (KernelId { name, digest }, ran);
        let kernels = kernels.into_iter().map(kernel).collect();
        let mut coverage = Self { kernels, failed_builds, lacks_lines: files.is_none(), ..Self::default() };
        for WireFile { file: name, ran, missed, functions, text } in files.into_iter().flatten() {
            // The text will be saved under this name, which must lead nowhere else.
            if text.is_some() && (name.contains('/') || !is_generated(Path::new(&name))) {
                return Err(format!("`{name}` is not the name of a generated source"));
            }
            let file = coverage.files.entry(name).or_insert(File { text, ..File::default() });
            ran.into_iter().for_each(|line| file.add_line(line, true));
            missed.into_iter().for_each(|line| file.add_line(line, false));
            functions.into_iter().for_each(|WireFunction { name, line, ran }| file.add_function(name, line, ran));
        }
        Ok(coverage)
    }
}
