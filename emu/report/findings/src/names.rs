//! Kinds and sets of kinds as users write them.

use crate::{Checks, Kind, Severity};
use std::fmt;
use std::str::FromStr;

/// The message for a name that is none of `known`: it suggests a close one, or else lists them all.
pub fn unknown_name<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let likeness = |candidate: &str| strsim::jaro_winkler(&name.to_lowercase(), &candidate.to_lowercase());
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(best) if likeness(best) > 0.8 => format!("unknown {what} `{name}`; did you mean `{best}`?"),
        Some(_) => format!("unknown {what} `{name}`; expected one of: {}", known.join(", ")),
        None => format!("unknown {what} `{name}`; there are none"),
    }
}

impl Kind {
    pub const ALL: [Self; 23] = [
        Self::OutOfBounds,
        Self::MisalignedAccess,
        Self::AccessMode,
        Self::Uninitialized,
        Self::DataRace,
        Self::WaveDependence,
        Self::BarrierDivergence,
        Self::AsyncCopy,
        Self::HostRace,
        Self::DivisionByZero,
        Self::Hang,
        Self::UseAfterRelease,
        Self::ApiError,
        Self::Leak,
        Self::Portability,
        Self::Unchecked,
        Self::OrderDependence,
        Self::SubGroup,
        Self::Overflow,
        Self::InvalidValue,
        Self::ArgumentMismatch,
        Self::Aliasing,
        Self::Trap,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out-of-bounds",
            Self::MisalignedAccess => "misaligned-access",
            Self::AccessMode => "access-mode",
            Self::Uninitialized => "uninitialized",
            Self::DataRace => "data-race",
            Self::WaveDependence => "wave-dependence",
            Self::BarrierDivergence => "barrier-divergence",
            Self::AsyncCopy => "async-copy",
            Self::HostRace => "host-race",
            Self::DivisionByZero => "division-by-zero",
            Self::Hang => "hang",
            Self::UseAfterRelease => "use-after-release",
            Self::ApiError => "api-error",
            Self::Leak => "leak",
            Self::Portability => "portability",
            Self::Unchecked => "unchecked",
            Self::OrderDependence => "order-dependence",
            Self::SubGroup => "sub-group",
            Self::Overflow => "overflow",
            Self::InvalidValue => "invalid-value",
            Self::ArgumentMismatch => "argument-mismatch",
            Self::Aliasing => "aliasing",
            Self::Trap => "trap",
        }
    }

    /// What it means, in a line.
    pub fn summary(self) -> &'static str {
        match self {
            Self::OutOfBounds => "An access leaves its buffer, array, image or host block",
            Self::MisalignedAccess => "An address breaks the alignment of its type",
            Self::AccessMode => "A read-only object is written, or a write-only one is read",
            Self::Uninitialized => "A value that was never set decides a branch, an address or a result",
            Self::DataRace => "Two work-items conflict, and nothing orders them",
            Self::WaveDependence => "Only the lockstep of one wavefront orders two work-items",
            Self::BarrierDivergence => "A barrier or group function is not reached by the whole group alike",
            Self::AsyncCopy => "An asynchronous copy differs between work-items, or is not waited for",
            Self::HostRace => "Memory is used while a command still owns it",
            Self::DivisionByZero => "An integer is divided by zero",
            Self::Hang => "A kernel cannot finish",
            Self::UseAfterRelease => "An object is used after its last release",
            Self::ApiError => "A call of OpenCL or HIP is invalid",
            Self::Leak => "Objects are never released",
            Self::Portability => "The program would fail on another AMD card or driver",
            Self::Unchecked => "Some of the program's work escaped the checks",
            Self::OrderDependence => "A result changes with the order of groups, wavefronts or commands",
            Self::SubGroup => "A sub-group function is not reached by all its lanes alike, or reads an inactive one",
            Self::Overflow => "A number does not fit its integer type",
            Self::InvalidValue => "A NaN is made from operands that are no NaNs",
            Self::ArgumentMismatch => "An argument's bytes do not suit the type that they are taken for",
            Self::Aliasing => "Memory is reached in two ways that a compiler or a driver takes to be apart",
            Self::Trap => "A kernel fails an assertion, or gives up",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|kind| kind.name() == name);
        found.ok_or_else(|| unknown_name("kind", name, Self::ALL.map(Self::name)))
    }
}

/// `all`, `none`, or kinds with commas between them.
impl FromStr for Checks {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        match list.trim() {
            "all" => Ok(Self::ALL),
            "none" => Ok(Self::NONE),
            list => list.split(',').try_fold(Self::NONE, |checks, name| Ok(checks.with(name.trim().parse()?))),
        }
    }
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_is_listed_and_parses() {
        assert_eq!(Kind::ALL.map(Kind::name).join(",").parse(), Ok(Checks::ALL));
    }

    #[test]
    fn a_misspelt_kind_gets_a_suggestion() {
        let error = "leak,data-rase".parse::<Checks>().unwrap_err();
        assert_eq!(error, "unknown kind `data-rase`; did you mean `data-race`?");
    }
}
