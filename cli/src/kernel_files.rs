//! Where to look for the files that kernels' sources came from, when no host stack points the way.

use std::path::{Path, PathBuf};
use wavegrind_findings::Location;

/// The working directory, and the folder of a program or a trace.
pub fn search_folders(subject: Option<&Path>) -> Vec<PathBuf> {
    let mut folders = Vec::from_iter(std::env::current_dir());
    if let Some(subject) = subject {
        // If it is a link, the kernels may lie beside either end.
        let ends = [folder_of(subject), subject.canonicalize().ok().as_deref().and_then(folder_of)];
        for folder in ends.into_iter().flatten() {
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
    }
    folders
}

pub fn folder_of(file: &Path) -> Option<PathBuf> {
    Some(std::path::absolute(file).ok()?.parent()?.to_owned())
}

/// Visits each location, and the calls and macro uses that have led to it.
pub fn for_each_location(locations: &mut [Location], mut visit: impl FnMut(&mut Location)) {
    for at in locations {
        visit(at);
        at.chain.iter_mut().for_each(&mut visit);
    }
}
