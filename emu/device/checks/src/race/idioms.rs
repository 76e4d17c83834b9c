//! The races that programs have on purpose, or that do no harm on real cards.
//!
//! An idiom is about the two accesses of one race. It orders nothing, so it cannot hide another. `docs/reference/races.md` has
//! an example of each.

use wavegrind_analysis::sharing::{Accesses, Atomicity, Reading, Semantics};
use wavegrind_findings::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Idiom {
    SameValue,
    Reread,
    Guess,
    CounterReset,
    VolatileFlag,
    VolatileFlagSince2,
    UnusedBytes,
    MissingAcquire,
    GroupFence,
}

pub enum Treatment {
    Hide,
    /// It is a warning, of this kind if that is not its own, with this note.
    Warn(Option<Kind>, &'static str),
}

impl Idiom {
    /// Its name, and what becomes of its races.
    pub fn entry(self) -> (&'static str, Treatment) {
        use Treatment::*;
        match self {
            Self::SameValue => ("same-value", Hide),
            Self::Reread => ("reread", Hide),
            Self::Guess => ("guess", Hide),
            Self::CounterReset => ("counter-reset", Hide),
            Self::VolatileFlag => ("volatile-flag", Hide),
            Self::VolatileFlagSince2 => (
                "volatile-flag",
                Warn(
                    None,
                    "`volatile` stood in for atomic loads and stores in OpenCL C 1.2, but since 2.0 it is a race",
                ),
            ),
            Self::UnusedBytes => {
                ("unused-bytes", Warn(None, "these bytes are loaded and never used, so no result depends on them"))
            }
            Self::MissingAcquire => (
                "missing-acquire",
                Warn(
                    None,
                    "an atomic tells the reader that the data is ready, but with no fence after it a cache may still give the old value",
                ),
            ),
            Self::GroupFence => (
                "group-fence",
                Warn(
                    Some(Kind::Portability),
                    "OpenCL 1.2 has no fence for other groups, and ROCm gives this one work-group scope",
                ),
            ),
        }
    }

    pub fn is_hidden(self) -> bool {
        matches!(self.entry().1, Treatment::Hide)
    }

    /// Whether a site is a poll of local memory that nothing but its flags writes.
    pub fn hides_all_races(accesses: &Accesses, site: u32, has_memory_model: bool) -> bool {
        let own = accesses.semantics(site);
        let is_hidden =
            |writer| Self::of_sites(own, accesses.semantics(writer), has_memory_model).is_some_and(Self::is_hidden);
        matches!(own.atomicity, Atomicity::Poll)
            && accesses.local_writers(site).is_some_and(|mut writers| writers.all(is_hidden))
    }

    /// The one that all races between two sites match.
    #[inline]
    pub fn of_sites(earlier: &Semantics, later: &Semantics, has_memory_model: bool) -> Option<Self> {
        use Atomicity::*;
        let is_flag = |one: &Semantics, other: &Semantics| match (one.atomicity, other.atomicity) {
            (Poll, Atomic { .. }) => true,
            (Poll, Flag) => one.ends_loop || other.follows_fence,
            // The lock that a store opens.
            (Flag, Atomic { .. }) => other.ends_loop,
            (Flag, Flag) => one.opens_lock && other.opens_lock,
            _ => false,
        };
        match (earlier.atomicity, later.atomicity) {
            (Plain, Plain) => None,
            (Guess, Atomic { .. }) | (Atomic { .. }, Guess) => Some(Self::Guess),
            _ if is_flag(earlier, later) || is_flag(later, earlier) => {
                Some(if has_memory_model { Self::VolatileFlagSince2 } else { Self::VolatileFlag })
            }
            (Atomic { is_legacy: true, .. }, _) if earlier.decides && later.depends_on_atomic => {
                Some(Self::CounterReset)
            }
            _ => None,
        }
    }

    /// For two accesses that only this reading orders. `None` if they are no race at all.
    pub fn of_reading(reading: Reading) -> Option<Self> {
        match reading {
            Reading::Specified => None,
            Reading::WideFences => Some(Self::GroupFence),
            Reading::ImpliedAcquire => Some(Self::MissingAcquire),
        }
    }
}
