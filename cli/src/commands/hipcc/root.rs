//! A folder that stands in for `/opt/rocm`: compilers that call this file, our headers, and the runtime that programs link.
//!
//! It lies in the user's cache, under a name that its contents decide, and never changes once it is there.

use super::clang::{self, Clang};
use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};
use wavegrind_findings::digest;

const RUNTIME: &str = "lib/runtime.o";
const RUNTIME_SOURCE: &str = "lib/runtime.c";
/// A program may mention any function of these, and fails only if it calls one that we lack.
const API_HEADERS: [&str; 5] = [
    "hip_runtime_api.h",
    "hip_ext.h",
    "hiprtc.h",
    "amd_detail/amd_channel_descriptor.h",
    "amd_detail/amd_hip_runtime_pt_api.h",
];
/// Clang calls these by itself.
const REGISTRATIONS: [&str; 2] = ["__hipRegisterTexture", "__hipRegisterSurface"];

pub struct Root {
    pub path: PathBuf,
    /// Whether it outlasts this build.
    pub is_lasting: bool,
}

/// Each file's path in the folder, and its text.
type Files = Vec<(&'static str, String)>;

/// The words that start with `hip` and stand before a parenthesis. One that is no function does no harm.
fn function_names(header: &str) -> impl Iterator<Item = &str> {
    let last_word = |text| str::rsplit(text, |c: char| !c.is_ascii_alphanumeric() && c != '_').next();
    header.split('(').map(str::trim_end).filter_map(last_word).filter(|word| word.starts_with("hip"))
}

fn runtime_source(clang: &Clang, tool: &Path) -> String {
    let headers = API_HEADERS.map(|name| fs::read_to_string(clang.hip_headers.join(name)).unwrap_or_default());
    let declared = headers.iter().flat_map(|header| function_names(header));
    let own = wavegrind_hip::FUNCTIONS.iter().copied().filter(|name| name.contains("hip"));
    let names = BTreeSet::from_iter(declared.chain(own).chain(REGISTRATIONS));
    let list = String::from_iter(names.into_iter().map(|name| format!(" X({name})")));
    let path = String::from_iter(tool.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\{byte:03o}")));
    format!("#define FUNCTIONS(X){list}\n#define BUILT_BY \"{path}\"\n{}", include_str!("../../../hip/runtime.c"))
}

fn files(clang: &Clang) -> Result<Files> {
    let tool = env::current_exe().context("cannot find wavegrind's own file")?;
    let quoted = shlex::try_quote(tool.to_str().context("the path of wavegrind's own file is not UTF-8")?)?;
    let compiler = format!("#!/bin/sh\nexec {quoted} hipcc \"$@\"\n");
    Ok(vec![
        ("bin/hipcc", compiler.clone()),
        // CMake's HIP language refuses a compiler that is called hipcc.
        ("bin/amdclang++", compiler),
        ("include/hip/hip_runtime.h", include_str!("../../../hip/hip_runtime.h").into()),
        ("include/hip/hip_fp16.h", include_str!("../../../hip/hip_fp16.h").into()),
        (RUNTIME_SOURCE, runtime_source(clang, &tool)),
        // A linker looks for a script's files beside the script.
        ("lib/libamdhip64.so", "INPUT(runtime.o -ldl)\n".into()),
        ("lib/cmake/hip/hip-config.cmake", include_str!("../../../hip/hip-config.cmake").into()),
        ("lib/cmake/hip-lang/hip-lang-config.cmake", include_str!("../../../hip/hip-lang-config.cmake").into()),
    ])
}

fn fill(folder: &Path, files: &Files, clang: &Clang) -> Result<()> {
    for (name, text) in files {
        let path = folder.join(name);
        let mode = if name.starts_with("bin/") { 0o755 } else { 0o644 };
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, text))
            .and_then(|()| fs::set_permissions(&path, fs::Permissions::from_mode(mode)))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let mut command = clang.plain_command("c");
    clang::run(command.args(["-c", "-w", "-fPIC"]).arg(folder.join(RUNTIME_SOURCE)).arg("-o").arg(folder.join(RUNTIME)))
}

fn cache() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?.join("wavegrind");
    fs::create_dir_all(&cache).ok().map(|()| cache)
}

impl Root {
    /// With no cache that can be written, it lies in `scratch`.
    pub fn provide(clang: &Clang, scratch: &Path) -> Result<Self> {
        let files = files(clang)?;
        let name = format!("rocm-{}", digest(files.iter().flat_map(|(name, text)| [name, text.as_str()])));
        let cache = cache();
        if let Some(path) = cache.as_ref().map(|cache| cache.join(&name)).filter(|path| path.join(RUNTIME).exists()) {
            return Ok(Self { path, is_lasting: true });
        }
        let Some((draft, path)) = cache.and_then(|cache| Some((tempfile::tempdir_in(&cache).ok()?, cache.join(name))))
        else {
            let path = scratch.join("rocm");
            return fill(&path, &files, clang).map(|()| Self { path, is_lasting: false });
        };
        fill(draft.path(), &files, clang)?;
        // Another compiler of a parallel build may have been first.
        let moved = fs::rename(draft.path(), &path)
            .or_else(|error| if path.join(RUNTIME).exists() { Ok(()) } else { Err(error) });
        moved.with_context(|| format!("cannot make {}; remove it if it is there", path.display()))?;
        Ok(Self { path, is_lasting: true })
    }

    pub fn runtime(&self) -> PathBuf {
        self.path.join(RUNTIME)
    }
}
