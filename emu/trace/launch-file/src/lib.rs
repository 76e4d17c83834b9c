//! Launch files. Each describes one launch of a kernel, with its source, its arguments and its expected results.
//!
//! [`run`] runs one, with no host program. [`export`] makes one from a launch in a trace.
#![forbid(unsafe_code)]

mod arguments;
mod array;
mod buffer;
mod content;
mod data;
mod device;
pub mod element;
mod export;
mod file;
pub mod image;
mod output;
mod saves;

pub use data::npy;
pub use export::export;

use anyhow::{Result, bail};
use device::Device;
use file::LaunchFile;
use std::path::Path;
use std::sync::Arc;
use wavegrind_command::{Argument, Recipe, Source};
use wavegrind_files::Plan;
use wavegrind_files::document::{Document, MAX_TEXT_BYTES, read_file};
use wavegrind_findings::Kind;
use wavegrind_front::Options;
use wavegrind_ir::Module;
use wavegrind_machine::compiler::{self, Includes};
use wavegrind_machine::{Printed, Profile};
use wavegrind_session::{Config, Session};

/// Takes what a launch has to show, as it comes.
pub trait Listener {
    /// The compiler's warnings and errors, which may be none.
    fn build_log(&mut self, log: &str);
    /// The output of the kernel's `printf`.
    fn kernel_printed(&mut self, printed: &Printed) -> Result<()>;
    /// The elements of a buffer that has `print = true`.
    fn buffer_printed(&mut self, name: &str, elements: &[String]) -> Result<()>;
}

/// Findings go to the session. Returns a message for each buffer that is not as expected.
pub fn run(path: &Path, plan: &Plan, session: &Arc<Session>, listener: &mut dyn Listener) -> Result<Vec<String>> {
    let document = Document::read(path)?;
    let file: LaunchFile = match document.parse() {
        Err(_) if path.extension().is_some_and(|extension| extension == "cl") => bail!(
            "{} is a kernel's source; a launch file is TOML, and gives the `source`, the sizes and the arguments",
            path.display()
        ),
        parsed => parsed?,
    };
    plan.input("the launch's source", &document.resolve(&file.source))?;
    let saves = saves::claim(plan, path, &document, &file.args)?;
    let profile = Profile::find(&session.config().devices[0])?;
    let (recipe, module) = build(&document, &file, plan, &profile, listener)?;
    let kernel = file.kernel(&document, &module)?;
    let grid = file.grid(&document, kernel, &profile)?;

    let config = machine_config(session.config(), &file, &kernel.name);
    let device = Device::new(profile, config, session, recipe, module.clone())?;
    let (arguments, outputs) = arguments::bind(&document, &file.args, &saves, kernel, &device)?;
    let memories = Vec::from_iter(arguments.iter().filter_map(Argument::memory));
    let mut outcome = device.launch(&kernel.name, grid, arguments)?;
    for memory in memories {
        outcome.findings.extend(device.read_stains(memory)?);
    }
    session.launched(&kernel.name);
    let reports_undefined = session.config().checks_for(&kernel.name).has(Kind::Uninitialized);
    for finding in
        outcome.findings.into_iter().filter(|finding| reports_undefined || finding.kind != Kind::Uninitialized)
    {
        session.report(finding, None);
    }
    listener.kernel_printed(&outcome.printed)?;
    outputs.iter().filter_map(|output| output.deliver(&device, outcome.hung, listener).transpose()).collect()
}

/// An expectation must know which bytes were written, even where the `uninitialized` check is off.
fn machine_config(config: &Config, file: &LaunchFile, kernel: &str) -> Config {
    if !file.expects_of_unset_memory() {
        return config.clone();
    }
    Config { checks: config.checks_for(kernel).with(Kind::Uninitialized), ..config.clone().for_all_kernels() }
}

fn build(
    document: &Document,
    file: &LaunchFile,
    plan: &Plan,
    profile: &Profile,
    listener: &mut dyn Listener,
) -> Result<(Recipe, Arc<Module>)> {
    let path = document.resolve(&file.source);
    let text = read_file(&path, MAX_TEXT_BYTES).map_err(|cause| document.error_at(&["source"], cause))?;
    let parsed = Options::parse(&file.options).map_err(|cause| document.error_at(&["options"], cause))?;
    // Like every other path in the file, these start from its folder.
    let folders = parsed.include_dirs.iter().map(|name| document.resolve(name.as_ref()).display().to_string());
    let folders = folders.map(|folder| format!("-I \"{}\" ", folder.replace('"', "\\\"")));
    let options = folders.collect::<String>() + &file.options;

    let mut recipe = Recipe::from(Source { name: path.display().to_string(), text, options, headers: Vec::new() });
    let built = compiler::build(profile, &mut recipe, Includes::Disk);
    listener.build_log(&built.log);
    recipe.files.keys().try_for_each(|header| plan.input("a header of the launch's source", header.as_ref()))?;
    let Some(module) = built.result else { bail!("{} does not build", path.display()) };
    Ok((recipe, module))
}
