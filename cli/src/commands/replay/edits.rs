//! `--source OLD=NEW`: reads the files, and finds what each stands for in the trace.

use crate::terminal;
use anyhow::{Context, Result, bail, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use wavegrind_command::{Command, Recipe, Source};
use wavegrind_files::Plan;
use wavegrind_files::document::{MAX_TEXT_BYTES, read_file};
use wavegrind_machine::compiler::{self, Built, Includes};
use wavegrind_machine::{Profile, SourceForm};
use wavegrind_replay::{Edit, Original, Setup, kernels_in};
use wavegrind_trace::Trace;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
/// How many of a trace's names a message lists.
const NAMES_SHOWN: usize = 12;

#[derive(Clone)]
pub struct Replacement {
    old: String,
    pub new: PathBuf,
}

impl FromStr for Replacement {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let sides = text.split_once('=').filter(|(old, new)| !old.is_empty() && !new.is_empty());
        let (old, new) = sides.context("it must be OLD=NEW, such as blur.cl=faster-blur.cl")?;
        Ok(Self { old: old.into(), new: new.into() })
    }
}

/// A command that builds a program.
struct Build<'a> {
    index: usize,
    profile: &'a Profile,
    recipe: Recipe,
    is_edited: bool,
}

/// The recipes that change, by the index of their commands. Each is known to build.
pub fn edited_recipes(
    trace: &Trace,
    setups: &[Setup],
    replacements: &[Replacement],
) -> Result<BTreeMap<usize, Arc<Recipe>>> {
    let mut builds = Vec::new();
    for index in (0..trace.len()).take_while(|_| !replacements.is_empty()) {
        let step = trace.step(index)?;
        if let (Command::Build { device, recipe, .. }, 0) = (step.command, step.status)
            && let Some(profile) = setups[trace.process_of(index)?].profiles.get(device.0)
        {
            builds.push(Build { index, profile, recipe: Recipe::clone(&recipe), is_edited: false });
        }
    }
    replacements.iter().try_for_each(|replacement| replacement.apply(&mut builds))?;
    let mut edited = BTreeMap::default();
    for Build { index, profile, mut recipe, .. } in builds.into_iter().filter(|build| build.is_edited) {
        let Built { log, result } = compiler::build(profile, &mut recipe, Includes::Recorded);
        if result.is_none() {
            terminal::build_log(&log);
            bail!("the edited source of command {index} does not build");
        }
        edited.insert(index, Arc::new(recipe));
    }
    Ok(edited)
}

impl Replacement {
    pub fn note_inputs(&self, plan: &Plan) -> Result<()> {
        plan.input("the recorded source", self.old.as_ref())?;
        plan.input("the edited source", &self.new)
    }

    fn apply(&self, builds: &mut [Build]) -> Result<()> {
        let text = read_source(&self.new)?;
        let mut headers = Vec::new();
        add_headers(&text, &self.new.with_file_name(""), &mut headers)?;
        for original in self.originals()? {
            let edit = Edit { original, text: text.clone(), headers: headers.clone() };
            let mut is_found = false;
            for build in &mut *builds {
                let has_original = edit.apply(&mut build.recipe);
                build.is_edited |= has_original;
                is_found |= has_original;
            }
            if is_found {
                if matches!(edit.original, Original::Kernels(_)) && Path::new(&self.old).is_file() {
                    terminal::say(format!(
                        "note: {} is not as it was recorded, so all of its kernels' source is replaced",
                        self.old
                    ));
                }
                return Ok(());
            }
        }
        let recipes = || builds.iter().map(|build| &build.recipe);
        let is_module = |source: &Source| SourceForm::of(&source.text) != SourceForm::Text;
        ensure!(
            recipes().next().is_none() || !recipes().flat_map(|recipe| &recipe.sources).all(is_module),
            "the trace's programs are compiled modules, and none is {}; compile the edit, and name the old and the new module",
            self.old
        );
        let kernels = recipes().flat_map(|recipe| &recipe.sources).flat_map(|source| kernels_in(&source.text));
        let names = BTreeSet::from_iter(kernels.chain(recipes().flat_map(|recipe| recipe.files.keys().cloned())));
        let more = if names.len() > NAMES_SHOWN { ", ..." } else { "" };
        let names = Vec::from_iter(names.into_iter().take(NAMES_SHOWN)).join(", ");
        bail!(
            "no source of the trace is {}; name a file with its old text, or a kernel or an included file: {names}{more}",
            self.old
        )
    }

    /// What `old` may stand for, the surest first.
    fn originals(&self) -> Result<Vec<Original>> {
        let named = Original::Named(self.old.clone());
        if !Path::new(&self.old).is_file() {
            return Ok(vec![named, Original::Kernels([self.old.clone()].into_iter().collect())]);
        }
        let text = read_source(self.old.as_ref())?;
        if SourceForm::of(&text) != SourceForm::Text {
            return Ok(vec![Original::Text(text), named]);
        }
        let text = text.trim_ascii_end();
        ensure!(!text.is_empty(), "{} is empty", self.old);
        // A checkout or the program may have changed the ends of its lines.
        let lines =
            Vec::from_iter(text.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line)));
        let texts = [text.to_vec(), lines.join(&b"\n"[..]), lines.join(&b"\r\n"[..])].map(Original::Text);
        Ok(texts.into_iter().chain([named, Original::Kernels(kernels_in(text))]).collect())
    }
}

fn read_source(path: &Path) -> Result<Vec<u8>> {
    let text = read_file(path, MAX_TEXT_BYTES)?;
    Ok(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&text).to_vec())
}

/// Adds the files beside an edited source that it includes. No path that the trace names is opened.
fn add_headers(text: &[u8], folder: &Path, headers: &mut Vec<(String, Vec<u8>)>) -> Result<()> {
    for line in String::from_utf8_lossy(text).lines() {
        let operand = line.trim_start().strip_prefix('#').and_then(|rest| rest.trim_start().strip_prefix("include"));
        let Some(name) = operand.and_then(|operand| operand.split(['"', '<', '>']).nth(1)) else { continue };
        if folder.join(name).is_file() && headers.iter().all(|(known, _)| known != name) {
            let header = read_source(&folder.join(name))?;
            headers.push((name.into(), header.clone()));
            add_headers(&header, folder, headers)?;
        }
    }
    Ok(())
}
