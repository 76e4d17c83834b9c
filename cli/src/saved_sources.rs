//! The folder in which a run saves the kernel sources that no file holds.

use crate::terminal;
use anyhow::Result;
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use wavegrind_files::Plan;
use wavegrind_findings::Location;
use wavegrind_report::{Generated, short_path};

pub struct SavedSources {
    folder: PathBuf,
    /// The source of the latest finding, as it was given and as it is saved. A program's findings come together.
    latest: RefCell<Option<(String, Generated)>>,
}

impl SavedSources {
    /// Fails now, not after a long run, if it cannot be written. `named_in` is the settings file, if that names it.
    pub fn claim(plan: &Plan, folder: &Path, named_in: Option<&Path>) -> Result<Self> {
        const ROLE: &str = "--save-sources";
        let any_file = folder.join(Generated::new("").name);
        match named_in {
            Some(document) => plan.output_named_in(document, ROLE, &any_file)?,
            None => plan.output(ROLE, &any_file)?,
        };
        Ok(Self::at(folder.into()))
    }

    /// The folder is made when it gets its first file.
    pub fn at(folder: PathBuf) -> Self {
        Self { folder, latest: RefCell::default() }
    }

    /// Returns the file's path. It replaces nothing: a file of that name has that text, unless somebody has edited it.
    pub fn save(&self, name: &str, text: &str) -> Result<String> {
        let output = Plan::default().companion(&self.folder.join(name), text.as_bytes())?;
        // Another run may be saving the same.
        if !output.exists()
            && let Err(error) = output.write(text)
            && !output.exists()
        {
            return Err(error);
        }
        Ok(short_path(output.name()))
    }

    /// Saves a source, if the place lies in it, and moves the place into that file.
    pub fn point_into(&self, source: &str, at: &mut Location) {
        let mut latest = self.latest.borrow_mut();
        latest.take_if(|(known, _)| known != source);
        let (_, generated) = latest.get_or_insert_with(|| (source.into(), Generated::new(source)));
        let Some(moved) = generated.translate(at) else { return };
        match self.save(&generated.name, &generated.laid_out.text) {
            Ok(file) => *at = Location { file, ..moved },
            Err(error) => terminal::say(format!("warning: {error:#}")),
        }
    }
}
