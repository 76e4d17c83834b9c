//! The launch file's top level.

use crate::document::{Document, List};
use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;
use std::path::PathBuf;
use wavegrind_engine::Grid;
use wavegrind_findings::unknown_name;
use wavegrind_ir::{Kernel, Module};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LaunchFile {
    #[serde(rename = "version")]
    _version: IgnoredAny,
    pub source: PathBuf,
    #[serde(default)]
    pub options: String,
    kernel: Option<String>,
    global: List<u32>,
    local: Option<List<u32>>,
    offset: Option<List<u32>>,
    #[serde(default)]
    pub args: toml::Table,
}

impl LaunchFile {
    /// The index of the kernel to run.
    pub fn kernel(&self, document: &Document, module: &Module) -> Result<usize> {
        let names: Vec<&str> = module.kernels.iter().map(|kernel| kernel.name.as_str()).collect();
        match &self.kernel {
            Some(name) => {
                let index = names.iter().position(|known| known == name);
                index.ok_or_else(|| document.error_at(&["kernel"], unknown_name("kernel", name, names)))
            }
            None if names.len() == 1 => Ok(0),
            None if names.is_empty() => Err(document.error_at(&["source"], "the source has no kernel")),
            None => Err(document.error_at(&["source"], format!("choose a `kernel` among: {}", names.join(", ")))),
        }
    }

    /// `choose` gives the local size if neither the file nor the kernel does.
    pub fn grid(
        &self,
        document: &Document,
        kernel: &Kernel,
        max_group: u64,
        choose: impl FnOnce([u64; 3]) -> [u32; 3],
    ) -> Result<Grid> {
        let dimensions = self.global.0.len();
        let axes = |key: &str, List(given): &List<u32>, least: u32| {
            let cause = match given.len() {
                0 | 4.. => "needs one, two or three numbers",
                count if count != dimensions => "needs as many numbers as `global`",
                _ if given.iter().any(|&size| size < least) => "cannot hold a 0",
                _ => return Ok([0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(least))),
            };
            Err(document.error_at(&[key], format!("`{key}` {cause}")))
        };
        let global = axes("global", &self.global, 1)?.map(u64::from);
        let offset = self.offset.as_ref().map_or(Ok([0; 3]), |offset| axes("offset", offset, 0))?.map(u64::from);
        let given = self.local.as_ref().map(|local| axes("local", local, 1)).transpose()?;
        let local = given.or(kernel.required_group_size).unwrap_or_else(|| choose(global));

        let items: u128 = local.into_iter().map(u128::from).product();
        let uneven = (0..3).find(|&axis| !global[axis].is_multiple_of(local[axis].into()));
        let cause = if let Some(required) = kernel.required_group_size.filter(|&required| required != local) {
            format!("the kernel requires the local size {required:?}")
        } else if items > max_group.into() {
            format!("a group of {items} work-items passes the device's limit of {max_group}")
        } else if let Some(axis) = uneven.filter(|_| kernel.uniform_groups) {
            format!("the global size {} is no multiple of the local size {}", global[axis], local[axis])
        } else {
            return Ok(Grid { dimensions: dimensions as u32, offset, global, local });
        };
        Err(document.error_at(&[if given.is_some() { "local" } else { "global" }], cause))
    }
}
