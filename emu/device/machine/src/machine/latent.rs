//! Findings that wait. A kernel that stores undefined bits is only at fault if those bytes are used: if a kernel acts on
//! them, or the host reads them. Until then they have a stain, which stands for the finding here.

use super::Machine;
use crate::{Error, Outcome};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use wavegrind_command::{Argument, Launch, MemoryId, Rect, Work};
use wavegrind_findings::text::demangle;
use wavegrind_findings::{Finding, Location, Severity};
use wavegrind_memory::{Stain, Storage};

/// A finding leaves when it is reported, so that each launch's is reported once.
#[derive(Default)]
pub struct Latent(Mutex<FxHashMap<Stain, Finding>>);

impl Latent {
    fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    /// Keeps a launch's latent findings, and reports those whose bytes it has used.
    pub fn follow_launch(&self, outcome: &mut Outcome) {
        if outcome.latent.is_empty() && outcome.uses_of_stains.is_empty() {
            return;
        }
        let mut waiting = self.0.lock();
        for (stain, finding) in &outcome.latent {
            let earlier = waiting.get(stain).map_or(0, |known| known.count);
            waiting.insert(*stain, Finding { count: finding.count.saturating_add(earlier), ..finding.clone() });
        }
        for (stain, mut own) in std::mem::take(&mut outcome.uses_of_stains) {
            if stain.is_computed {
                outcome.findings.extend(waiting.remove(&stain).map(|store| used_in_kernel(store, own)));
            } else {
                // To copy undefined bits is less of a fault than to use them.
                own.notes.extend(waiting.get(&stain).and_then(copied_by));
                outcome.findings.push(own);
            }
        }
    }

    /// With nothing that reads a storage at all, no one can tell which of its bytes were meant as results.
    pub fn never_read(&self, storage: &Storage) -> Vec<Finding> {
        if !storage.stains().is_some_and(|stains| stains.is_unread()) {
            return Vec::new();
        }
        let waiting = self.0.lock();
        let stains = storage.stains_among(0..storage.size()).into_iter();
        let mut findings = Vec::from_iter(stains.filter_map(|(stain, _)| waiting.get(&stain)).cloned());
        for finding in &mut findings {
            finding.severity = Severity::Warning;
            finding.notes.push("nothing reads the buffer afterwards, so it does no harm in this run".into());
        }
        findings
    }
}

fn used_in_kernel(mut store: Finding, used: Finding) -> Finding {
    let kernel = demangle(used.kernel.as_deref().unwrap_or_default());
    if let Some(at) = used.locations.into_iter().next() {
        store.notes.push(format!("then, in kernel `{kernel}`, {}", used.message));
        store.locations.push(Location { label: format!("kernel `{kernel}` uses the stored bytes here"), ..at });
        store.parties.push(Default::default());
    }
    store
}

fn copied_by(store: &Finding) -> Option<String> {
    let kernel = demangle(store.kernel.as_ref()?);
    let origin = store.locations.get(1).map_or(String::new(), |at| format!("; on its line {}, {}", at.line, at.label));
    Some(format!(
        "kernel `{kernel}` has copied the undefined bits there, on its line {}{origin}",
        store.locations.first()?.line
    ))
}

impl Machine {
    /// Notes what a transfer reads. Returns the findings of the stained bytes that it takes out of our sight.
    pub(super) fn read_stains(&self, work: &Work) -> Result<Vec<Finding>, Error> {
        const HOST_READS: &str = "the host then reads such bytes";
        match *work {
            _ if self.latent.is_empty() => Ok(Vec::new()),
            Work::Read { source, transfer } => self.report_stains(source, Some(transfer.source), HOST_READS),
            Work::Map(mapping) if mapping.reads => self.report_stains(mapping.memory, Some(mapping.rect), HOST_READS),
            Work::Copy { source, target, transfer } => {
                let target = self.object(target)?;
                let keeps_stains = target.image.is_none() && !target.region.storage.host_writes_directly();
                let how = "such bytes are then copied to an image or to the host's memory";
                self.report_stains(source, Some(transfer.source).filter(|_| !keeps_stains), how)
            }
            _ => Ok(Vec::new()),
        }
    }

    /// The same for a launch. One that is not checked may use any byte that it can read.
    pub(super) fn launch_reads_stains(&self, launch: &Launch, is_checked: bool) -> Result<Vec<Finding>, Error> {
        let mut findings = Vec::new();
        if self.latent.is_empty() {
            return Ok(findings);
        }
        let usage = self.kernel_info(launch.program, &launch.kernel)?.usage;
        let read = launch.arguments.iter().zip(usage).filter(|(_, usage)| usage.reads);
        let how = format!("kernel `{}`, which is not checked, may then read such bytes", demangle(&launch.kernel));
        for memory in read.filter_map(|(argument, _)| Argument::memory(argument)) {
            let whole = Rect::linear(0, self.region(memory)?.size).ok();
            findings.extend(self.report_stains(memory, whole.filter(|_| !is_checked), &how)?);
        }
        Ok(findings)
    }

    /// Notes that an object is read, and returns the findings of the stains in the part that is `used`.
    fn report_stains(&self, memory: MemoryId, used: Option<Rect>, how: &str) -> Result<Vec<Finding>, Error> {
        let region = self.region(memory)?;
        let Some(stains) = region.storage.stains() else { return Ok(Vec::new()) };
        stains.note_read();
        let mut findings = Vec::new();
        for run in used.filter(|rect| rect.span().end <= region.size).into_iter().flat_map(Rect::runs) {
            for (stain, first) in region.storage.stains_among(region.offset + run.start..region.offset + run.end) {
                let Some(mut finding) = self.latent.0.lock().remove(&stain) else { continue };
                finding.notes.push(format!("{how}, first byte {}", first - region.offset));
                findings.push(finding);
            }
        }
        Ok(findings)
    }

    /// The warnings for stained objects that are still there, and that nothing has read. It is for the program's end.
    pub fn unread_stains(&self) -> Vec<Finding> {
        if self.latent.is_empty() {
            return Vec::new();
        }
        let storages: Vec<Arc<Storage>> = self.memories.lock().storages();
        storages.iter().flat_map(|storage| self.latent.never_read(storage)).collect()
    }
}
