//! The files that `shrink` leaves. The user has named only their folder, so none replaces another file.

use crate::terminal;
use anyhow::{Context, Result};
use std::path::Path;
use wavegrind_files::{Output, Plan};
use wavegrind_replay::{Catalog, Setup, export};
use wavegrind_session::private_folder;
use wavegrind_shrink::Trial;
use wavegrind_trace::Trace;

pub struct Reproducer<'a> {
    plan: &'a Plan,
    launch_file: Output,
    program: Output,
}

impl<'a> Reproducer<'a> {
    pub fn claim(plan: &'a Plan, folder: &Path) -> Result<Self> {
        let claim = |name| {
            plan.companion(&folder.join(name), &[]).with_context(|| format!("cannot write to {}", folder.display()))
        };
        Ok(Self { plan, launch_file: claim("shrunk.toml")?, program: claim("shrunk.c")? })
    }

    pub fn write_program(&self, catalog: &mut Catalog, index: usize) -> Result<()> {
        self.program.write(export::c_program(catalog, index)?)?;
        terminal::say(format!("wrote {0}; build it with `cc {0} -lOpenCL`", self.program.name().display()));
        Ok(())
    }

    pub fn write_launch(&self, trial: &Trial) -> Result<()> {
        let folder = private_folder()?;
        let path = folder.path().join("shrunk.trace");
        trial.write_trace(&path)?;
        let trace = Trace::open(&path)?;
        let setups = Setup::recorded(&trace)?;
        let mut catalog = Catalog::new(&trace, &setups);
        let index = trace.len() - 1;
        self.write_program(&mut catalog, index)?;
        match wavegrind_launch_file::export(&mut catalog, index, self.plan, self.launch_file.clone()) {
            Ok(files) => files.iter().try_for_each(|(output, bytes)| output.write(bytes))?,
            Err(error) => {
                terminal::say(format!("note: there is no launch file: {error:#}"));
                return Ok(());
            }
        }
        let name = self.launch_file.name().display();
        terminal::say(format!("wrote {name}; its first line says how to run it"));
        Ok(())
    }
}
