//! Runs one kernel as a launch file describes it, with no host program.

mod arguments;
mod content;
mod element;
mod file;
mod npy;
mod output;

use crate::document::{Document, MAX_TEXT_BYTES, read_file};
use crate::terminal;
use anyhow::{Result, bail};
use file::LaunchFile;
use std::path::Path;
use std::sync::Arc;
use wavegrind_engine::{Launch, Program, Settings};
use wavegrind_front::{Environment, Options, Unit};
use wavegrind_ir::Module;
use wavegrind_memory::Storage;
use wavegrind_session::{Counter, Session};

/// Findings go to the session. Returns a message for each buffer that is not as expected.
pub fn run(path: &Path, session: &Session) -> Result<Vec<String>> {
    let config = session.config();
    let document = Document::read(path)?;
    let file: LaunchFile = document.parse()?;
    let mut environment = Environment::default();
    if config.devices[0].len() == "gfx1100".len() {
        environment.target.wavefront_width = 32;
    }
    let module = Arc::new(build(&document, &file, &environment)?);
    let index = file.kernel(&document, &module)?;
    let kernel = &module.kernels[index];
    let largest_divisor = |size: u64| (1..=256).rfind(|&local| size.is_multiple_of(local.into())).unwrap_or(1);
    let grid = file.grid(&document, kernel, 256, |global| [largest_divisor(global[0]), 1, 1])?;
    let mut address = 0;
    let mut allocate = |size, undefined| {
        address += 1 << 36;
        Ok(Storage::new(size, address, undefined)?)
    };
    let (arguments, outputs) = arguments::bind(&document, &file.args, kernel, module.target, &mut allocate)?;

    let checks = config.checks_for(&kernel.name);
    let settings = Settings { checks, threads: config.threads, loop_budget: config.loop_budget, local_granule: 512 };
    let launch = Launch { kernel: index, grid, arguments, indirect: Vec::new() };
    let outcome = Program::new(module.clone())?.launch(&launch, &settings)?;
    session.count(Counter::Launches);
    for finding in outcome.findings {
        session.report(finding, None);
    }
    terminal::print(outcome.printed)?;
    outputs.iter().filter_map(|output| output.deliver().transpose()).collect()
}

fn build(document: &Document, file: &LaunchFile, environment: &Environment) -> Result<Module> {
    let path = document.resolve(&file.source);
    let source = read_file(&path, MAX_TEXT_BYTES).map_err(|cause| document.error_at(&["source"], cause))?;
    let mut options = Options::parse(&file.options).map_err(|cause| document.error_at(&["options"], cause))?;
    for folder in &mut options.include_dirs {
        *folder = document.resolve(Path::new(folder)).to_string_lossy().into_owned();
    }
    let unit = Unit { name: path.to_string_lossy().into_owned(), source, options, headers: Vec::new() };
    let built = wavegrind_front::build(environment, &[unit], &|path| read_file(Path::new(path), MAX_TEXT_BYTES).ok());
    terminal::build_log(&built.log);
    let Some(module) = built.module else { bail!("{} does not build", path.display()) };
    Ok(module)
}
