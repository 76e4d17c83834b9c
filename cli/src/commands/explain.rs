use crate::{status, terminal};
use anyhow::Result;
use wavegrind_findings::Kind;

/// Explain a kind of finding, with a wrong and a right example
#[derive(clap::Args)]
pub struct Explain {
    /// Such as data-race; leave it out to list them all
    kind: Option<Kind>,
}

impl Explain {
    pub fn execute(self) -> Result<u8> {
        terminal::print(match self.kind {
            Some(kind) => format!("{kind}: {}.\n\n{}", kind.summary(), explanation(kind)),
            None => Kind::ALL.map(|kind| format!("{kind:20}{}\n", kind.summary())).concat(),
        })?;
        Ok(status::PASSED)
    }
}

fn explanation(kind: Kind) -> &'static str {
    match kind {
        Kind::OutOfBounds => include_str!("../../explain/out-of-bounds.txt"),
        Kind::MisalignedAccess => include_str!("../../explain/misaligned-access.txt"),
        Kind::AccessMode => include_str!("../../explain/access-mode.txt"),
        Kind::Uninitialized => include_str!("../../explain/uninitialized.txt"),
        Kind::DataRace => include_str!("../../explain/data-race.txt"),
        Kind::WaveDependence => include_str!("../../explain/wave-dependence.txt"),
        Kind::BarrierDivergence => include_str!("../../explain/barrier-divergence.txt"),
        Kind::AsyncCopy => include_str!("../../explain/async-copy.txt"),
        Kind::HostRace => include_str!("../../explain/host-race.txt"),
        Kind::DivisionByZero => include_str!("../../explain/division-by-zero.txt"),
        Kind::Hang => include_str!("../../explain/hang.txt"),
        Kind::UseAfterRelease => include_str!("../../explain/use-after-release.txt"),
        Kind::ApiError => include_str!("../../explain/api-error.txt"),
        Kind::Leak => include_str!("../../explain/leak.txt"),
        Kind::Portability => include_str!("../../explain/portability.txt"),
        Kind::Unchecked => include_str!("../../explain/unchecked.txt"),
        Kind::OrderDependence => include_str!("../../explain/order-dependence.txt"),
        Kind::SubGroup => include_str!("../../explain/sub-group.txt"),
        Kind::Overflow => include_str!("../../explain/overflow.txt"),
        Kind::InvalidValue => include_str!("../../explain/invalid-value.txt"),
        Kind::ArgumentMismatch => include_str!("../../explain/argument-mismatch.txt"),
        Kind::Aliasing => include_str!("../../explain/aliasing.txt"),
        Kind::Trap => include_str!("../../explain/trap.txt"),
    }
}
