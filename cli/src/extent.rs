//! How far a run got, which decides whether its files may replace those of an earlier one.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// It was killed or failed, so it may lack findings.
    Partial,
    /// It never reached the emulator.
    Void,
}

impl Extent {
    pub fn of(is_void: bool, is_partial: bool) -> Self {
        match (is_void, is_partial) {
            (true, _) => Self::Void,
            (false, true) => Self::Partial,
            (false, false) => Self::Whole,
        }
    }
}
