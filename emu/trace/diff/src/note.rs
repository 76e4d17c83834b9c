//! The names of the notes that a rerun leaves on its steps, for the comparison to read.

/// Why the command was not run.
pub const SKIPPED: &str = "skipped";
/// The kernel filter has no use for it.
pub const LEFT_OUT: &str = "left-out";
/// It was not run, since the step's finding could bring the device down.
pub const WITHHELD: &str = "withheld";
/// Its error came from the call, before it ran.
pub const REFUSED: &str = "refused";
/// How the driver ended its process.
pub const CRASHED: &str = "crashed";
/// How long the driver was waited for.
pub const HUNG: &str = "hung";
/// A read changed the host's memory beyond its rectangle.
pub const STRAY: &str = "stray";
/// The step holds what its kernel printed, as those of the emulator always do.
pub const PRINTED: &str = "printed";
/// The build options that were added for the target, as far as the emulator knows them.
pub const OPTIONS: &str = "target-options";
