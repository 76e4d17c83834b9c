//! Compiles a source for the device, once for each architecture that it may come to run as.
//!
//! `warpSize` and the `__gfx*__` macros are fixed as it is compiled. So there is code for each chip that was asked for and
//! that has a profile, and for one more of each wavefront width that those lack.

use super::Build;
use super::clang::Failed;
use crate::terminal;
use anyhow::{Context, Result, bail};
use std::path::Path;
use wavegrind_command::Source;
use wavegrind_hip::{Bundle, Code, runs_hip};
use wavegrind_machine::Profile;
use wavegrind_machine::compiler::{self, Includes};
use wavegrind_threads::Thread;

/// One for each wavefront width. Every clang knows them.
const USUAL: [&str; 2] = ["gfx906", "gfx1100"];

/// The checks must see each access that the source makes, and `printf` must stay a call.
const OPTIONS: [&str; 8] =
    ["--cuda-device-only", "-S", "-emit-llvm", "-g", "-O0", "-fno-builtin-printf", "-ffp-contract=on", "-w"];

struct Target {
    architecture: String,
    /// That of a card which would run the code.
    profile: Profile,
    /// Whether the build fails if the source does not compile for it.
    is_required: bool,
}

fn wavefront_width(architecture: &str) -> u32 {
    let is_rdna = architecture.starts_with("gfx1");
    if is_rdna { 32 } else { 64 }
}

impl Build {
    fn targets(&self) -> Result<Vec<Target>> {
        let asked = &self.arguments.architectures;
        let cards = Vec::from_iter(Profile::cards().filter(runs_hip));
        let card = |architecture: &str| cards.iter().find(|card| card.chip() == architecture);
        if let Some(other) = asked.iter().find(|name| !name.starts_with("gfx")) {
            bail!("--offload-arch names {other}, which is no chip of AMD's, such as gfx906");
        }
        let is_usual = asked.iter().all(|name| USUAL.contains(&name.as_str()));
        let known = if is_usual { asked.clone() } else { self.clang.architectures() };
        let mut targets = Vec::new();
        for usual in USUAL {
            let fitting = Vec::from_iter(asked.iter().filter(|name| wavefront_width(name) == wavefront_width(usual)));
            let is_required = !fitting.is_empty() || asked.is_empty() && usual == USUAL[0];
            let possible = fitting.into_iter().filter(|name| known.contains(name)).map(String::as_str);
            let mut chosen = Vec::from_iter(possible.clone().filter(|name| card(name).is_some()));
            if chosen.is_empty() {
                chosen.extend(possible.chain([usual]).next());
            }
            chosen.sort_unstable();
            chosen.dedup();
            for architecture in chosen {
                let like = card(architecture).or(card(usual)).expect("the usual chips have profiles");
                let mut profile = like.clone();
                profile.name = architecture.into();
                targets.push(Target { architecture: architecture.into(), profile, is_required });
            }
        }
        Ok(targets)
    }

    /// The inner error is a log. What the reader lacks is found now, and not at the first launch.
    fn compile_for(&self, source: &Path, target: &Target) -> Result<Result<String, String>> {
        let mut command = self.hip_command(target.profile.compute.wavefront_width);
        command
            .args(&self.arguments.device_options)
            .args(OPTIONS)
            .arg(format!("--offload-arch={}", target.architecture));
        let output = command.arg(source).args(["-o", "-"]).output().context("cannot run clang")?;
        if !output.status.success() {
            return Ok(Err(String::from_utf8_lossy(&output.stderr).into()));
        }
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        if !self.arguments.is_relocatable {
            let unit = Source { name: source.display().to_string(), text: output.stdout, ..Source::default() };
            let built = compiler::build(&target.profile, &mut unit.into(), Includes::Disk);
            if built.result.is_none() {
                return Ok(Err(built.log));
            }
        }
        Ok(Ok(text))
    }

    pub(super) fn compile_for_devices(&self, source: &Path) -> Result<Bundle> {
        let targets = self.targets()?;
        let texts = std::thread::scope(|scope| {
            let start = |target| Thread::new("hipcc").spawn_scoped(scope, move || self.compile_for(source, target));
            let threads = targets.iter().map(start).collect::<std::io::Result<Vec<_>>>()?;
            let ended = threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            ended.collect::<Result<Vec<_>>>()
        })?;
        let file = source.display().to_string();
        let mut required = targets.iter().zip(&texts).filter(|(target, _)| target.is_required);
        if let Some(log) = required.find_map(|(_, text)| text.as_ref().err()) {
            eprint!("{log}");
            return Err(Failed.into());
        }
        let code = |(Target { architecture, profile, .. }, text): (Target, Result<String, String>)| {
            let wavefront_width = profile.compute.wavefront_width;
            let text =
                text.map_err(|log| log.lines().find(|line| line.contains("error")).unwrap_or_default().to_owned());
            if let Err(why) = &text {
                terminal::say(format!(
                    "warning: {file} will not run on cards whose warps have {wavefront_width} lanes: {why}"
                ));
            }
            Code { architecture, wavefront_width, text }
        };
        let codes = targets.into_iter().zip(texts).map(code).collect();
        Ok(Bundle { file, is_relocatable: self.arguments.is_relocatable, codes })
    }
}
