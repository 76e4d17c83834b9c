//! Runs one kernel as a launch file describes it, with no host program.

mod arguments;
mod content;
mod device;
pub mod element;
mod file;
pub mod image;
pub mod npy;
mod output;

use crate::terminal;
use anyhow::{Result, bail};
use device::Device;
use file::LaunchFile;
use std::path::Path;
use std::sync::Arc;
use wavegrind_command::{Recipe, Source};
use wavegrind_device::Profile;
use wavegrind_device::compiler::{self, Includes};
use wavegrind_document::{Document, MAX_TEXT_BYTES, read_file};
use wavegrind_front::Options;
use wavegrind_ir::Module;
use wavegrind_session::{Counter, Session};

/// Findings go to the session. Returns a message for each buffer that is not as expected.
pub fn run(path: &Path, session: &Arc<Session>) -> Result<Vec<String>> {
    let document = Document::read(path)?;
    let file: LaunchFile = document.parse()?;
    let profile = Profile::find(&session.config().devices[0])?;
    let (recipe, module) = build(&document, &file, &profile)?;
    let kernel = file.kernel(&document, &module)?;
    let grid = file.grid(&document, kernel, &profile)?;

    let device = Device::new(profile, session, recipe, module.clone())?;
    let (arguments, outputs) = arguments::bind(&document, &file.args, kernel, &device)?;
    let outcome = device.launch(&kernel.name, grid, arguments)?;
    session.count(Counter::Launches);
    for finding in outcome.findings {
        session.report(finding, None);
    }
    terminal::print_from_kernel(&outcome.printed)?;
    outputs.iter().filter_map(|output| output.deliver(&device).transpose()).collect()
}

fn build(document: &Document, file: &LaunchFile, profile: &Profile) -> Result<(Recipe, Arc<Module>)> {
    let path = document.resolve(&file.source);
    let text = read_file(&path, MAX_TEXT_BYTES).map_err(|cause| document.error_at(&["source"], cause))?;
    let parsed = Options::parse(&file.options).map_err(|cause| document.error_at(&["options"], cause))?;
    // Like every other path in the file, these start from its folder.
    let folders = parsed.include_dirs.iter().map(|name| document.resolve(name.as_ref()).display().to_string());
    let folders = folders.map(|folder| format!("-I \"{}\" ", folder.replace('"', "\\\"")));
    let options = folders.collect::<String>() + &file.options;

    let mut recipe = Recipe::from(Source { name: path.display().to_string(), text, options, headers: Vec::new() });
    let built = compiler::build(profile, &mut recipe, Includes::Disk);
    terminal::build_log(&built.log);
    let Some(module) = built.result else { bail!("{} does not build", path.display()) };
    Ok((recipe, module))
}
