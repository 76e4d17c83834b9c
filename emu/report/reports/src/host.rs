//! From return addresses to the host program's functions and lines.

use crate::fingerprint::FINGERPRINTED_FRAMES;
use crate::short_path;
use crate::sources::read_text;
use addr2line::Loader;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use wavegrind_findings::{HostFrame, HostLine, Location};

/// How many of the program's frames a finding keeps.
const KEPT_FRAMES: usize = 12;

#[derive(Default)]
pub struct Symboliser {
    /// `None` for a module that cannot be read.
    modules: HashMap<String, Option<Loader>>,
}

impl Symboliser {
    /// The frames that tell the user most: those in their own source, or failing that the innermost one.
    pub fn symbolise(&mut self, stack: &[HostFrame]) -> Vec<HostLine> {
        let mut lines: Vec<HostLine> = stack.iter().flat_map(|frame| self.lines_of(frame)).collect();
        // Clang makes a function of each HIP kernel that launches it, and gives that the kernel's line.
        lines.retain(|line| !line.function.as_ref().is_some_and(|name| name.contains("__device_stub__")));
        if let Some(main) = lines.iter().position(|line| line.function.as_deref() == Some("main")) {
            lines.truncate(main + 1);
        }
        // Wrappers such as the C++ bindings come from system headers, and installed libraries' sources are absent.
        let is_users = |line: &HostLine| {
            line.location.as_ref().is_some_and(|at| !at.text.is_empty() && !is_library_header(&at.file))
        };
        if lines.iter().any(is_users) {
            lines.retain(is_users);
            // A recursion must not crowd out its callers.
            let callers = lines.split_off(lines.len().min(FINGERPRINTED_FRAMES));
            for caller in callers {
                if !lines.contains(&caller) {
                    lines.push(caller);
                }
            }
            lines.truncate(KEPT_FRAMES);
        } else {
            lines.truncate(1);
        }
        lines
    }

    /// Several, innermost first, where calls were inlined.
    fn lines_of(&mut self, frame: &HostFrame) -> Vec<HostLine> {
        let line = |function, location| HostLine { module: short_path(Path::new(&frame.module)), function, location };
        if let Some((function, number)) = &frame.python {
            let at = addr2line::Location { file: Some(&frame.module), line: Some(*number), column: None };
            return vec![line(Some(function.clone()), source_line(at))];
        }
        let Some(loader) = self.modules.entry(frame.module.clone()).or_insert_with(|| Loader::new(&frame.module).ok())
        else {
            return vec![line(None, None)];
        };
        // A return address lies just past its call.
        let call = frame.offset.saturating_sub(1);
        let mut lines = Vec::new();
        if let Ok(mut frames) = loader.find_frames(call) {
            while let Ok(Some(inlined)) = frames.next() {
                let function = inlined.function.and_then(|name| Some(name.demangle().ok()?.into_owned()));
                lines.push(line(function, inlined.location.and_then(source_line)));
            }
        }
        // With no debug information the nearest symbol is a guess, and in a stripped library a wrong one.
        if lines.is_empty() {
            lines.push(line(None, None));
        }
        lines
    }
}

/// SYCL's headers, HIP's and the C++ library's lie wherever their compiler is installed.
fn is_library_header(file: &str) -> bool {
    file.starts_with("/usr/include/")
        || ["/include/sycl/", "/include/hip/", "/include/c++/"].iter().any(|folder| file.contains(folder))
}

/// The return addresses in the module that has made a call, up to the first frame outside it. Further out an interpreter
/// may lie, which runs one line in several ways.
pub fn call_sites(stack: &[HostFrame]) -> BTreeSet<u64> {
    stack.iter().take_while(|frame| frame.module == stack[0].module).map(|frame| frame.offset).collect()
}

/// The first few folders that a program's own sources lie in, as far as its debug information tells.
pub fn source_folders(program: &Path) -> Vec<PathBuf> {
    const MOST: usize = 8;
    let Ok(loader) = Loader::new(program) else { return Vec::new() };
    let lines = loader.find_location_range(0, u64::MAX).into_iter().flatten();
    let mut folders = Vec::new();
    for folder in lines.filter_map(|(_, _, at)| Path::new(at.file?).parent()) {
        if !folder.starts_with("/usr") && !folders.iter().any(|known| known == folder) {
            folders.push(folder.to_owned());
        }
        if folders.len() == MOST {
            break;
        }
    }
    folders
}

/// The statement's line, marked from its first character to its last.
fn source_line(at: addr2line::Location) -> Option<Location> {
    let path = Path::new(at.file?);
    let line = at.line?;
    let text = read_text(path).and_then(|text| Some(text.lines().nth(line.checked_sub(1)? as usize)?.to_owned()));
    let text = text.unwrap_or_default();
    Some(Location {
        file: short_path(path),
        line,
        column: (text.len() - text.trim_start().len() + 1) as u32,
        length: text.trim().len() as u32,
        text,
        ..Location::default()
    })
}
