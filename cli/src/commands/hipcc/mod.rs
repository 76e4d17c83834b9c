//! A stand-in for `hipcc`. Clang compiles each source for the device, as LLVM IR, and then for the host, with that IR inside.

mod arguments;
mod clang;
mod device;
mod root;

use crate::status;
use anyhow::{Context, Result, ensure};
use arguments::{Arguments, Goal, Input, Language};
use clang::{Clang, Failed};
use root::Root;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use wavegrind_session::private_folder;

/// The width that the host's side of a source sees, as with AMD's compiler.
const HOST_WAVEFRONT_WIDTH: u32 = 64;

/// Build a HIP program for `wavegrind run`, in place of hipcc
///
/// It takes the options of hipcc and of clang++, and needs clang 15 or later and HIP's headers. With --print-root it prints a
/// folder that stands in for /opt/rocm, for HIP_PATH in a Makefile or for CMake.
#[derive(clap::Args)]
pub struct Hipcc {
    /// Sources, objects, libraries and options
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true, value_hint = clap::ValueHint::FilePath)]
    arguments: Vec<OsString>,
}

struct Build {
    clang: Clang,
    root: Root,
    arguments: Arguments,
    scratch: tempfile::TempDir,
}

impl Hipcc {
    pub fn execute(self) -> Result<u8> {
        let arguments = Arguments::parse(self.arguments)?;
        let clang = Clang::find()?;
        let scratch = private_folder().context("cannot make a temporary folder")?;
        let root = Root::provide(&clang, scratch.path())?;
        match (Build { clang, root, arguments, scratch }).run() {
            Ok(()) => Ok(status::PASSED),
            Err(error) if error.is::<Failed>() => Ok(status::FOUND),
            Err(error) => Err(error),
        }
    }
}

impl Build {
    fn run(&self) -> Result<()> {
        let Arguments { goal, inputs, output, .. } = &self.arguments;
        let sources = Vec::from_iter(inputs.iter().filter_map(Input::source));
        match goal {
            Goal::PrintRoot => {
                ensure!(self.root.is_lasting, "there is no folder to keep it in; set XDG_CACHE_HOME to one");
                println!("{}", self.root.path.display());
                Ok(())
            }
            Goal::Version => {
                println!("HIP version: {}-wavegrind", self.clang.hip_version);
                clang::run(self.clang.command().arg("--version"))
            }
            Goal::Link | Goal::Archive if inputs.iter().any(Input::is_file) => self.link(),
            // It is a question, such as -dumpmachine.
            _ if sources.is_empty() => clang::run(self.clang.command().args(&self.arguments.host_options)),
            _ => {
                ensure!(output.is_none() || sources.len() == 1, "-o names one file, and there are several sources");
                sources.into_iter().try_for_each(|(path, language)| self.compile(path, language, output.as_deref()))
            }
        }
    }

    /// Clang with the options that each pass over a source of HIP needs.
    fn hip_command(&self, wavefront_width: u32) -> Command {
        let mut command = self.clang.hip_command(wavefront_width);
        command.arg("-isystem").arg(self.root.path.join("include"));
        command.args(self.arguments.is_relocatable.then_some("-D__WAVEGRIND_RELOCATABLE__"));
        command
    }

    fn compile(&self, source: &Path, language: Language, output: Option<&Path>) -> Result<()> {
        let goal = self.arguments.goal;
        let mut command = match language {
            Language::Hip => self.hip_command(HOST_WAVEFRONT_WIDTH),
            Language::Other(name) => self.clang.plain_command(name),
        };
        if language == Language::Hip {
            command.arg("--cuda-host-only");
            if goal != Goal::Preprocess {
                let bundle = self.scratch.path().join("bundle");
                std::fs::write(&bundle, self.compile_for_devices(source)?.encode())
                    .context("cannot keep the device's code")?;
                command.args(["-Xclang", "-fcuda-include-gpubinary", "-Xclang"]).arg(bundle);
            }
        }
        // Findings name the host's lines, for which a call must also keep its caller's frame.
        command.args(["-g", "-fno-optimize-sibling-calls"]).args(&self.arguments.host_options);
        command.args(&self.arguments.dependency_options);
        command.args(matches!(goal, Goal::Link | Goal::Archive).then_some("-c")).arg(source);
        if let Some(output) = output {
            command.arg("-o").arg(output);
        }
        clang::run(&mut command)
    }

    fn link(&self) -> Result<()> {
        let mut items = Vec::<OsString>::new();
        for (number, input) in self.arguments.inputs.iter().enumerate() {
            match input {
                &Input::Source(ref path, language) => {
                    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
                    let object = self.scratch.path().join(format!("{stem}-{number}.o"));
                    self.compile(path, language, Some(&object))?;
                    items.push(object.into());
                }
                // The host's code need not mention a member whose device functions are called.
                Input::File(path) if self.arguments.is_relocatable && path.extension() == Some("a".as_ref()) => {
                    items.extend(["-Wl,--whole-archive".into(), path.into(), "-Wl,--no-whole-archive".into()]);
                }
                Input::File(path) => items.push(path.into()),
                Input::LinkerOption(_) if self.arguments.goal == Goal::Archive => {}
                Input::LinkerOption(option) => items.push(option.clone()),
            }
        }
        let output = self.arguments.output.clone().unwrap_or(PathBuf::from("a.out"));
        if self.arguments.goal == Goal::Archive {
            return self.archive(&items, &output);
        }
        let mut command = self.clang.command();
        command.args(&self.arguments.host_options).arg(self.root.runtime()).args(items);
        clang::run(command.args(["-ldl", "-pthread", "-o"]).arg(output))
    }

    fn archive(&self, members: &[OsString], output: &Path) -> Result<()> {
        // `ar` would add to an old one.
        let archive = self.scratch.path().join("archive.a");
        clang::run(Command::new("ar").arg("rcs").arg(&archive).args(members))?;
        let bytes = std::fs::read(archive).context("cannot read the archive")?;
        wavegrind_files::Plan::default().output("-o", output)?.write(&bytes)
    }
}
