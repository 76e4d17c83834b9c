//! Tells the command's plan of the data files that a launch file reads and writes.

use crate::data::DataFile;
use anyhow::Result;
use std::collections::HashMap;
use std::path::Path;
use toml::Table;
use wavegrind_files::document::Document;
use wavegrind_files::{Output, Plan};

/// Where buffers are to be saved, by their names.
pub type Saves = HashMap<String, Output>;

/// This comes before all else that can fail, so that no report of that failure replaces a data file. Values of the
/// wrong type are left for binding the arguments to report.
pub fn claim(plan: &Plan, path: &Path, document: &Document, args: &Table) -> Result<Saves> {
    for (name, value) in args {
        let expected = value.get("expect").and_then(|expect| expect.get("file"));
        for (key, file) in [("file", value.get("file")), ("expect", expected)] {
            if let Some(Ok(file)) = file.map(|file| DataFile::parse(file, document)) {
                let noted = plan.input(&format!("the `{key}` of `{name}`"), &file.path);
                noted.map_err(|cause| document.error_at(&["args", name, key], cause))?;
            }
        }
    }
    let mut saves = Saves::new();
    for (name, value) in args {
        if let Some(target) = value.get("save").and_then(|save| save.as_str()) {
            let output =
                plan.output_named_in(path, &format!("the `save` of `{name}`"), &document.resolve(target.as_ref()));
            saves.insert(name.clone(), output.map_err(|cause| document.error_at(&["args", name, "save"], cause))?);
        }
    }
    Ok(saves)
}
