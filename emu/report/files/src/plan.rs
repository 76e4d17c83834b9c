//! The files of one command, and the rules that keep them apart.

use crate::Output;
use crate::resolved::ResolvedPath;
use anyhow::{Context, Result, anyhow, ensure};
use parking_lot::Mutex;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

/// The files that one command reads and writes. Clones share them.
///
/// Each has a *role*, which messages call it by: "the launch file", "--report".
#[derive(Clone, Default)]
pub struct Plan(Arc<Mutex<Vec<Claim>>>);

struct Claim {
    role: String,
    resolved: ResolvedPath,
    is_output: bool,
}

impl Plan {
    /// Notes a file that the command reads. If that fails, the output in its place can no longer be written.
    pub fn input(&self, role: &str, path: &Path) -> Result<()> {
        // Reading it will fail, with a better message.
        let Ok(resolved) = ResolvedPath::of(path) else { return Ok(()) };
        let mut claims = self.0.lock();
        let output = claims.iter().find(|claim| claim.is_output && claim.resolved.collides_with(&resolved));
        let refusal = output.map(|output| collision(path, role, &output.role));
        claims.push(Claim { role: role.into(), resolved, is_output: false });
        refusal.map_or(Ok(()), Err)
    }

    /// Notes a program, and the files that its arguments name: its script, its data, or its own output.
    pub fn program(&self, command_line: &[OsString]) -> Result<()> {
        let Some((program, arguments)) = command_line.split_first() else { return Ok(()) };
        self.input("the program", &which::which(program).unwrap_or_else(|_| program.into()))?;
        let paths = arguments.iter().flat_map(|argument| [argument, option_value(argument)]).map(Path::new);
        paths.filter(|path| !path.is_dir()).try_for_each(|path| self.input("an argument of the program", path))
    }

    /// Claims a file that the user has named. Fails now, not after a long run, if it cannot be written.
    pub fn output(&self, role: &str, path: &Path) -> Result<Output> {
        let resolved = ResolvedPath::of(path).with_context(|| format!("cannot write {}", path.display()))?;
        self.claim(role, path, resolved)
    }

    /// Claims a file that another file names. It must lie under that file's folder, since the user may never have
    /// read it. `path` is complete: it does not start from that folder.
    pub fn output_named_in(&self, document: &Path, role: &str, path: &Path) -> Result<Output> {
        let failed = || format!("cannot write {}", path.display());
        let folder = ResolvedPath::of(&document.with_file_name(".")).with_context(failed)?;
        let resolved = ResolvedPath::of(path).with_context(failed)?;
        ensure!(
            resolved.path.starts_with(&folder.path) && !resolved.is_stream,
            "{role} leads to {}, but {} may write only under its own folder",
            resolved.path.display(),
            document.display()
        );
        self.claim(role, path, resolved)
    }

    /// Finds a name for a file that the user has not named, and which may therefore replace nothing: `path`, or
    /// else that with a number. A file that holds these very bytes already is as good as none.
    pub fn companion(&self, path: &Path, bytes: &[u8]) -> Result<Output> {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        let mut candidate = path.to_owned();
        for number in 2.. {
            let holds_other_bytes = match candidate.symlink_metadata() {
                Ok(file) => !file.is_file() || file.len() != bytes.len() as u64 || std::fs::read(&candidate)? != bytes,
                Err(_) => false,
            };
            if !holds_other_bytes && self.role_of(&ResolvedPath::of(&candidate)?).is_none() {
                break;
            }
            candidate.set_file_name(format!("{stem}-{number}.{extension}"));
        }
        self.output("a file beside the output", &candidate)
    }

    fn claim(&self, role: &str, path: &Path, resolved: ResolvedPath) -> Result<Output> {
        if let Some(other) = self.role_of(&resolved) {
            // Neither of two outputs with one name may be written.
            self.0.lock().push(Claim { role: role.into(), resolved, is_output: false });
            return Err(collision(path, &other, role));
        }
        for (descriptor, name) in [("/dev/stdout", "standard output"), ("/dev/stderr", "standard error")] {
            if ResolvedPath::of(descriptor.as_ref()).is_ok_and(|stream| stream.collides_with(&resolved)) {
                return Err(collision(path, name, role));
            }
        }
        let output = Output::new(self.clone(), role, path, resolved.clone())?;
        self.0.lock().push(Claim { role: role.into(), resolved, is_output: true });
        Ok(output)
    }

    fn role_of(&self, resolved: &ResolvedPath) -> Option<String> {
        self.0.lock().iter().find(|claim| claim.resolved.collides_with(resolved)).map(|claim| claim.role.clone())
    }

    /// An input may have turned up since the output was claimed.
    pub(crate) fn check_is_no_input(&self, role: &str, path: &Path, resolved: &ResolvedPath) -> Result<()> {
        let claims = self.0.lock();
        let input = claims.iter().find(|claim| !claim.is_output && claim.resolved.collides_with(resolved));
        input.map_or(Ok(()), |input| Err(collision(path, &input.role, role)))
    }
}

fn collision(path: &Path, role: &str, output_role: &str) -> anyhow::Error {
    anyhow!("{} is {role}, so it cannot be {output_role} too; write to another file", path.display())
}

/// What follows the `=` of an argument such as `--input=data.bin`.
fn option_value(argument: &OsStr) -> &OsStr {
    OsStr::from_bytes(argument.as_bytes().splitn(2, |&byte| byte == b'=').nth(1).unwrap_or_default())
}
