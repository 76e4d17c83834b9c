//! Running the tool, and building programs to run under it.

use serde_json::Value;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use tempfile::TempDir;
use wavegrind_simd::InstructionSet;

pub const WAVEGRIND: &str = env!("CARGO_BIN_EXE_wavegrind");

pub const INSTRUCTION_SET: &str = "WAVEGRIND_INSTRUCTION_SET";

/// A profile for each wavefront width.
pub const DEVICES: [&str; 2] = ["gfx906", "gfx1100"];

/// A path within the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The files with this extension in and below a folder of the repository, in order.
pub fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(repository(folder)).sort_by_file_name().into_iter();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    let paths: Vec<_> = paths.filter(|path| path.extension() == Some(extension.as_ref())).collect();
    assert!(!paths.is_empty(), "{folder} has no .{extension} files");
    paths
}

/// Checks every item, on all cores, and then fails with all the complaints.
pub fn check_all<T: Sync>(items: &[T], check: impl Fn(&T) -> Result<(), String> + Sync) {
    let queue = Mutex::new(items.iter());
    let complaints = Mutex::new(Vec::new());
    let next = || queue.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                for complaint in std::iter::from_fn(next).filter_map(|item| check(item).err()) {
                    complaints.lock().unwrap().push(complaint);
                }
            });
        }
    });
    let complaints = complaints.into_inner().unwrap();
    assert!(complaints.is_empty(), "{}\n\n{} of {} failed", complaints.join("\n\n"), complaints.len(), items.len());
}

/// How a command ended.
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
    /// `Null` if none was written.
    pub report: Value,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into());
        Self { status: output.status.code().unwrap_or(-1), stdout, stderr, report: Value::Null }
    }

    pub fn findings(&self) -> &[Value] {
        self.report["findings"].as_array().unwrap_or_else(|| panic!("no report\n{}", self.stderr))
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stderr has this text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected `{text}` in:\n{}", self.stderr);
        self
    }

    /// Asserts that it passed with no finding at all.
    #[track_caller]
    pub fn passes(self) -> Self {
        assert!(self.findings().is_empty(), "{}", self.stderr);
        self.exits(0)
    }
}

/// A temporary folder that commands run in.
pub struct Sandbox {
    folder: TempDir,
    instruction_set: Option<InstructionSet>,
}

impl Sandbox {
    pub fn new() -> Self {
        // With a space, as users' paths have.
        let folder = tempfile::Builder::new().prefix("wavegrind test ").tempdir().unwrap();
        Self { folder, instruction_set: None }
    }

    /// One whose commands use only this instruction set.
    pub fn with_instruction_set(set: InstructionSet) -> Self {
        Self { instruction_set: Some(set), ..Self::new() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// A command that runs here, and is stopped if it hangs.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("timeout");
        command.args(["--kill-after=5", "240"]).arg(program).current_dir(self.folder.path()).stdin(Stdio::null());
        command.envs(self.instruction_set.map(|set| (INSTRUCTION_SET, set.name())));
        command
    }

    /// Runs the tool with just these arguments.
    pub fn wavegrind(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(self.command(WAVEGRIND).args(arguments))
    }

    /// Runs one of the tool's commands that take `--report`, and reads the report.
    pub fn reported(&self, command: &str, arguments: &[&str]) -> Outcome {
        let outcome = self.wavegrind(&[&[command, "--report", "report.json"], arguments].concat());
        let text = std::fs::read(self.path("report.json")).unwrap_or_default();
        Outcome { report: serde_json::from_slice(&text).unwrap_or_default(), ..outcome }
    }

    /// `wavegrind run OPTIONS -- PROGRAM...`
    pub fn run(&self, options: &[&str], program: &[&str]) -> Outcome {
        self.reported("run", &[options, &["--"], program].concat())
    }

    /// Builds a C or C++ file of the repository, which may include `case.h`. Returns the program's path.
    pub fn compile(&self, source: &str, flags: &[&str]) -> String {
        let source = repository(source);
        let program = self.folder.path().join(source.file_stem().unwrap());
        let mut command = self.command(if source.extension() == Some("cpp".as_ref()) { "c++" } else { "cc" });
        command.args(["-g", "-Wall", "-pthread", "-I"]).arg(repository("tests/cases")).arg(&source);
        Outcome::of(command.args(flags).arg("-o").arg(&program).args(["-lOpenCL", "-lm"])).exits(0);
        program.to_str().unwrap().into()
    }
}
