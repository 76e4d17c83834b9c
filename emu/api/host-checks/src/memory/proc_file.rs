//! A file in `/proc` that describes this process's memory. It is kept open, as opening it costs more than using it.

use crate::descriptor::Descriptor;
use crate::thread::holds_lock;
use std::fs::File;
use std::io;
use std::sync::{Mutex, PoisonError};

pub struct ProcFile {
    path: &'static str,
    /// With the id of the process that it describes. Only locked under the checks' lock, so no fork finds it held.
    kept: Mutex<Option<(u32, Descriptor)>>,
}

impl ProcFile {
    pub const fn new(path: &'static str) -> Self {
        Self { path, kept: Mutex::new(None) }
    }

    pub fn open(&self) -> io::Result<File> {
        File::open(self.path)
    }

    /// `work` must not depend on the file's position.
    pub fn with<T>(&self, work: impl FnOnce(&File) -> io::Result<T>) -> io::Result<T> {
        if !holds_lock() {
            return work(&self.open()?);
        }
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let this_process = std::process::id();
        let ours = kept.as_ref().filter(|(process, _)| *process == this_process);
        if let Some(file) = ours.and_then(|(_, descriptor)| descriptor.file()) {
            return work(&file);
        }
        // The old one goes first, or it could take the new one for itself and close it.
        *kept = None;
        let file = self.open()?;
        let result = work(&file);
        if result.is_ok() {
            *kept = Descriptor::new(file.into()).map(|descriptor| (this_process, descriptor));
        }
        result
    }
}
