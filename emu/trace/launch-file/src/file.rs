//! The launch file's top level.

use crate::arguments::UNWRITTEN_KEY;
use crate::content::Content;
use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;
use std::path::PathBuf;
use wavegrind_command::Grid;
use wavegrind_files::document::{Document, List};
use wavegrind_findings::unknown_name;
use wavegrind_ir::{Kernel, Module};
use wavegrind_machine::Profile;
use wavegrind_machine::limits::{self, Request};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LaunchFile {
    #[serde(rename = "version")]
    _version: IgnoredAny,
    pub source: PathBuf,
    #[serde(default)]
    pub options: String,
    kernel: Option<String>,
    global: List<u64>,
    local: Option<List<u64>>,
    offset: Option<List<u64>>,
    #[serde(default)]
    pub args: toml::Table,
}

impl LaunchFile {
    /// Whether it expects something of a buffer that starts uninitialised, in whole or in part.
    pub fn expects_of_unset_memory(&self) -> bool {
        let starts_unset = |table: &toml::Table| {
            table.contains_key(UNWRITTEN_KEY) || !Content::KEYS.iter().any(|&key| table.contains_key(key))
        };
        self.args
            .values()
            .filter_map(toml::Value::as_table)
            .any(|table| table.contains_key("expect") && starts_unset(table))
    }

    pub fn kernel<'a>(&self, document: &Document, module: &'a Module) -> Result<&'a Kernel> {
        let names: Vec<&str> = module.kernels.iter().map(|kernel| kernel.name.as_str()).collect();
        match &self.kernel {
            Some(name) => {
                let found = module.kernels.iter().find(|kernel| kernel.name == *name);
                found.ok_or_else(|| document.error_at(&["kernel"], unknown_name("kernel", name, names)))
            }
            None if names.len() == 1 => Ok(&module.kernels[0]),
            None if names.is_empty() => Err(document.error_at(&["source"], "the source has no kernel")),
            None => Err(document.error_at(&["source"], format!("choose a `kernel` among: {}", names.join(", ")))),
        }
    }

    pub fn grid(&self, document: &Document, kernel: &Kernel, profile: &Profile) -> Result<Grid> {
        let dimensions = self.global.0.len();
        let axes = |key: &str, List(given): &List<u64>, least: u64| {
            let cause = match given.len() {
                0 | 4.. => "needs one, two or three numbers",
                count if count != dimensions => "needs as many numbers as `global`",
                _ if given.iter().any(|&size| size < least) => "cannot hold a 0",
                _ => return Ok([0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(least))),
            };
            Err(document.error_at(&[key], format!("`{key}` {cause}")))
        };
        let request = Request {
            dimensions: dimensions as u32,
            global: axes("global", &self.global, 1)?,
            offset: self.offset.as_ref().map_or(Ok([0; 3]), |offset| axes("offset", offset, 0))?,
            local: self.local.as_ref().map(|local| axes("local", local, 1)).transpose()?,
        };
        let blamed = if self.local.is_some() { "local" } else { "global" };
        limits::grid(profile, kernel, request).map_err(|cause| document.error_at(&[blamed], cause))
    }
}
