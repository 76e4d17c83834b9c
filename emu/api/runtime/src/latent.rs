//! Reports a store of undefined bits against its own launch, though it is a later command that shows it to be a fault.

use crate::program::Executable;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use wavegrind_findings::Finding;
use wavegrind_session::Origin;

/// A finding's kernel and its signature.
type Key = (Option<String>, Option<String>);

/// The latest launch that has had each latent finding.
static LAUNCHES: Mutex<BTreeMap<Key, (Origin, Arc<Executable>)>> = Mutex::new(BTreeMap::new());

fn launches() -> MutexGuard<'static, BTreeMap<Key, (Origin, Arc<Executable>)>> {
    LAUNCHES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn key(finding: &Finding) -> Key {
    (finding.kernel.clone(), finding.signature.clone())
}

pub fn remember(finding: &Finding, origin: &Origin, executable: &Arc<Executable>) {
    // Dropping a program executes a command, so it waits until the lock is free.
    let earlier = launches().insert(key(finding), (origin.clone(), executable.clone()));
    drop(earlier);
}

/// The call and the program behind a finding, if that has been latent.
pub fn launch_of(finding: &Finding) -> Option<(Origin, Arc<Executable>)> {
    launches().get(&key(finding)).cloned()
}

/// For the findings of a command that frees memory.
pub fn report_from_command(finding: Finding) {
    if let Some((origin, executable)) = launch_of(&finding) {
        let source = executable.source_of(&finding);
        origin.report_from_command(finding, source);
    }
}

/// For those that are left when the program ends.
pub fn report_at_exit(finding: Finding) {
    if let Some((origin, executable)) = launch_of(&finding) {
        let source = executable.source_of(&finding);
        origin.report_in_source(finding, source);
    }
}
