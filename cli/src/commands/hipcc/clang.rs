//! The system's clang, and the headers of HIP that it finds.

use anyhow::{Context, Result, bail, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt, fs};
use wavegrind_hip::MAJOR_VERSION;

const VARIABLE: &str = "WAVEGRIND_CLANG";
const OLDEST: u32 = 15;
/// No later name is looked for.
const NEWEST: u32 = 40;
/// Clang looks in these by itself.
const INCLUDE_FOLDERS: [&str; 2] = ["/usr/local/include", "/usr/include"];

/// A compiler has failed, and has said why.
#[derive(Debug)]
pub struct Failed;

impl fmt::Display for Failed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the compiler has failed")
    }
}

impl std::error::Error for Failed {}

pub struct Clang {
    program: PathBuf,
    /// The folder of its own headers.
    resources: PathBuf,
    /// The folder that `hip/hip_runtime.h` lies in.
    pub hip_headers: PathBuf,
    pub hip_version: String,
}

pub fn run(command: &mut Command) -> Result<()> {
    let exit = command.status().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    if exit.success() { Ok(()) } else { Err(Failed.into()) }
}

/// The folder of a clang's own headers, if it is new enough. The version is that folder's name.
fn resources(program: &Path) -> Option<PathBuf> {
    let output = Command::new(program).arg("-print-resource-dir").output().ok()?;
    let folder = PathBuf::from(String::from_utf8(output.stdout).ok()?.trim());
    let major: u32 = folder.file_name()?.to_str()?.split('.').next()?.parse().ok()?;
    (major >= OLDEST).then_some(folder)
}

fn find_program() -> Result<(PathBuf, PathBuf)> {
    if let Some(chosen) = env::var_os(VARIABLE).filter(|name| !name.is_empty()).map(PathBuf::from) {
        let wrong = || format!("{VARIABLE} names {}, which is no clang {OLDEST} or later", chosen.display());
        let resources = resources(&chosen).with_context(wrong)?;
        return Ok((chosen, resources));
    }
    let numbered = (OLDEST..=NEWEST).rev().map(|version| format!("clang++-{version}"));
    let mut installed = numbered.chain(["clang++".into()]).filter_map(|name| which::which(name).ok());
    installed.find_map(|program| resources(&program).map(|folder| (program, folder))).with_context(|| {
        format!("HIP needs clang {OLDEST} or later; install it, as with `apt install clang-{OLDEST}`, or name one in {VARIABLE}")
    })
}

fn find_headers() -> Result<(PathBuf, String)> {
    let read = |folder: &str| {
        let folder = Path::new(folder).join("hip");
        Some((fs::read_to_string(folder.join("hip_version.h")).ok()?, folder))
    };
    let Some((text, folder)) = INCLUDE_FOLDERS.into_iter().find_map(read) else {
        bail!("HIP's headers are not in /usr/include/hip; install them, as with `apt install libamdhip64-dev`");
    };
    let [major, minor, patch] = ["MAJOR", "MINOR", "PATCH"].map(|part| {
        let start = format!("#define HIP_VERSION_{part} ");
        text.lines().find_map(|line| line.strip_prefix(&start)).unwrap_or_default().trim()
    });
    ensure!(
        major.parse() == Ok(MAJOR_VERSION),
        "the headers in {} are those of HIP {major}.{minor}, and only HIP {MAJOR_VERSION} is supported",
        folder.display()
    );
    Ok((folder, format!("{major}.{minor}.{patch}")))
}

impl Clang {
    pub fn find() -> Result<Self> {
        let (program, resources) = find_program()?;
        let (hip_headers, hip_version) = find_headers()?;
        Ok(Self { program, resources, hip_headers, hip_version })
    }

    /// A build gives the same options to each step, and some steps have no use for them.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(["--driver-mode=g++", "-Qunused-arguments"]);
        command
    }

    pub fn plain_command(&self, language: &str) -> Command {
        let mut command = self.command();
        command.args(["-x", language, "-D__HIP_PLATFORM_AMD__"]);
        command
    }

    /// Clang is told not to look for ROCm, and is given the headers that it would add if it found one.
    pub fn hip_command(&self, wavefront_width: u32) -> Command {
        let mut command = self.command();
        command.args([
            "-x",
            "hip",
            "-std=gnu++17",
            "-nogpulib",
            "-nogpuinc",
            "-include",
            "__clang_hip_runtime_wrapper.h",
        ]);
        command.arg("-isystem").arg(self.resources.join("include/cuda_wrappers"));
        for name in ["__AMDGCN_WAVEFRONT_SIZE", "__AMDGCN_WAVEFRONT_SIZE__"] {
            command.args([format!("-U{name}"), format!("-D{name}={wavefront_width}")]);
        }
        command
    }

    /// The names of AMD's chips that it can compile for.
    pub fn architectures(&self) -> Vec<String> {
        let output =
            self.command().args(["--target=amdgcn-amd-amdhsa", "-nogpulib", "--print-supported-cpus"]).output();
        let text = output.map(|output| [output.stdout, output.stderr].concat()).unwrap_or_default();
        String::from_utf8_lossy(&text)
            .split_whitespace()
            .filter(|word| word.starts_with("gfx"))
            .map(String::from)
            .collect()
    }
}
