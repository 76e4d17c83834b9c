//! Builds programs for a card, and records the files that they include.

use crate::Profile;
use crate::profile::Family;
use std::io::Read;
use std::sync::Arc;
use wavegrind_command::{Recipe, Source};
use wavegrind_front::{Compiler, Environment, Expression, Given, MAX_SOURCE_BYTES, Options, Processor, Unit};
use wavegrind_ir::{Departure, Module};

/// Where the files that a recipe lacks are looked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Includes {
    /// On disk. Those found join the recipe.
    Disk,
    /// Nowhere: a recipe from a binary or a trace must not reach this machine's files.
    Recorded,
}

/// A build log, and what was built unless the log has an error.
#[derive(Debug)]
pub struct Built<T> {
    pub log: String,
    pub result: Option<T>,
}

/// The line of a build log that has its first error. A warning, an excerpt or a file's name may have that word too.
pub(crate) fn first_error(log: &str) -> Option<&str> {
    let is_excerpt = |line: &str| line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit()).starts_with('|');
    let is_severity = |part: &&str| matches!(*part, "error" | "warning" | "note");
    log.lines().find(|line| !is_excerpt(line) && line.split(": ").find(is_severity) == Some("error"))
}

fn compiler(profile: &Profile) -> Compiler {
    match profile.driver.family {
        Family::Catalyst => Compiler::Catalyst,
        Family::Rocm => Compiler::Rocm,
    }
}

/// ROCm names a device after its chip. With another name, the profile's graphics IP stands for that.
fn processor(profile: &Profile) -> Option<Processor> {
    let [major, minor] = profile.gfxip;
    let processor = Processor::parse(&profile.name).unwrap_or(Processor { major, minor, stepping: 0 });
    (profile.driver.family == Family::Rocm && !profile.is_cpu()).then_some(processor)
}

fn environment(profile: &Profile) -> Environment {
    let definition = |text: &String| {
        let (name, body) = text.split_once('=').unwrap_or((text, "1"));
        (name.to_owned(), body.to_owned())
    };
    Environment {
        target: profile.target(),
        compiler: compiler(profile),
        processor: processor(profile),
        default_version: 120,
        max_version: profile.opencl as u32,
        device_version: profile.opencl as u32,
        extensions: profile.extensions.clone(),
        features: profile.features(),
        macros: profile.macros.iter().map(definition).collect(),
        image_support: profile.images,
        guards_suspects: false,
        hides_extras: false,
    }
}

/// Compiles a recipe's sources and links them.
pub fn build(profile: &Profile, recipe: &mut Recipe, includes: Includes) -> Built<Arc<Module>> {
    build_in(&environment(profile), recipe, includes)
}

/// Builds a recipe that has all its files, perhaps with [more guards](Module::guards_suspects).
pub(crate) fn rebuild(profile: &Profile, recipe: &Recipe, guards_suspects: bool) -> Built<Arc<Module>> {
    build_in(&Environment { guards_suspects, ..environment(profile) }, &mut recipe.clone(), Includes::Recorded)
}

/// Builds a recipe that has all its files, with only the macros that the card's own driver defines.
pub(crate) fn rebuild_without_extras(profile: &Profile, recipe: &Recipe) -> Built<Arc<Module>> {
    build_in(&Environment { hides_extras: true, ..environment(profile) }, &mut recipe.clone(), Includes::Recorded)
}

/// Why the card's own driver would refuse these options of `clLinkProgram`.
pub(crate) fn link_refusal(profile: &Profile, options: &str) -> Option<Departure> {
    wavegrind_front::link_refusal(options, compiler(profile))
}

fn build_in(environment: &Environment, recipe: &mut Recipe, includes: Includes) -> Built<Arc<Module>> {
    let units = match recipe.sources.iter().map(unit).collect::<Result<Vec<_>, _>>() {
        Ok(units) => units,
        Err(log) => return Built { log, result: None },
    };
    let built = wavegrind_languages::build(environment, &units, &|path| read(recipe, includes, path));
    recipe.files.extend(built.headers_read);
    Built { log: built.log, result: built.module.map(Arc::new) }
}

/// Checks one source, which is to be linked later.
pub fn compile(profile: &Profile, source: Source) -> Built<Recipe> {
    let unit = match unit(&source) {
        Ok(unit) => unit,
        Err(log) => return Built { log, result: None },
    };
    let mut recipe = Recipe::from(source);
    let compiled =
        wavegrind_languages::compile(&environment(profile), &unit, &|path| read(&recipe, Includes::Disk, path));
    recipe.files.extend(compiled.headers_read);
    Built { log: compiled.log, result: compiled.ok.then_some(recipe) }
}

/// One of a recipe's sources as it is or, if it may include files, after preprocessing. The error is the build log.
pub fn self_contained(profile: &Profile, recipe: &Recipe, source: &Source) -> Result<Vec<u8>, String> {
    if recipe.files.is_empty() && source.headers.is_empty() {
        return Ok(source.text.clone());
    }
    let reader = |path: &str| read(recipe, Includes::Recorded, path);
    wavegrind_languages::self_contained(&environment(profile), &unit(source)?, &reader)
}

/// Compiles a debugger's expression, as if it ended one of a recipe's sources.
pub fn expression(
    profile: &Profile,
    recipe: &Recipe,
    source: usize,
    variables: &[Given],
    text: &str,
) -> Result<Expression, String> {
    let reader = |path: &str| read(recipe, Includes::Recorded, path);
    wavegrind_languages::expression(&environment(profile), unit(&recipe.sources[source])?, &reader, variables, text)
}

fn unit(source: &Source) -> Result<Unit, String> {
    let options = Options::parse(&source.options).map_err(|error| format!("error: {error}\n"))?;
    Ok(Unit { name: source.name.clone(), source: source.text.clone(), options, headers: source.headers.clone() })
}

fn read(recipe: &Recipe, includes: Includes, path: &str) -> Option<Vec<u8>> {
    if let Some(text) = recipe.files.get(path) {
        return Some(text.clone());
    }
    // Reading a pipe or a device might never end.
    if includes == Includes::Recorded || !std::fs::metadata(path).ok()?.is_file() {
        return None;
    }
    // The compiler refuses what is longer than its limit.
    let mut text = Vec::new();
    std::fs::File::open(path).ok()?.take(MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut text).ok()?;
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_error_is_told_from_a_warning_that_has_the_word() {
        let text = b"#warning error: none yet\n#error too old\n".into();
        let source = Source { name: "errors.cl".into(), text, ..Source::default() };
        let log = build(&Profile::find("gfx906").unwrap(), &mut source.into(), Includes::Recorded).log;
        let line = first_error(&log).unwrap();
        assert!(line.starts_with("errors.cl:2:") && line.ends_with("too old"), "{log}");
        assert_eq!(first_error("error: a wrong option\n"), Some("error: a wrong option"));
    }
}
