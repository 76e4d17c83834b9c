//! How the thread that takes requests tells the worker to pause or to give up.

use parking_lot::Mutex;
use std::sync::Arc;

/// What the editor has asked of the work in progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interruption {
    Pause,
    Cancel,
}

pub type Interrupted = Arc<Mutex<Option<Interruption>>>;
