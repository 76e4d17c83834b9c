//! Warnings of what builds here, and would not with a card's own driver.

use crate::Profile;
use wavegrind_findings::{Finding, Kind, Severity, digest};
use wavegrind_ir::{Departure, DepartureKind, SourceMap};

/// Gathers the cards that share a departure.
#[derive(Default)]
pub struct BuildWarnings<'a>(Vec<(&'a Departure, &'a SourceMap, Vec<&'a str>)>);

impl<'a> BuildWarnings<'a> {
    pub fn add(&mut self, card: &'a Profile, departure: &'a Departure, sources: &'a SourceMap) {
        match self.0.iter_mut().find(|(known, ..)| known.reason == departure.reason) {
            Some((.., cards)) => cards.push(&card.id),
            None => self.0.push((departure, sources, vec![&card.id])),
        }
    }

    pub fn into_findings(self) -> impl Iterator<Item = Finding> {
        self.0.into_iter().map(|(departure, sources, cards)| warning(departure, sources, &cards))
    }
}

fn warning(departure: &Departure, sources: &SourceMap, cards: &[&str]) -> Finding {
    let what = match departure.kind {
        DepartureKind::Refused | DepartureKind::Advertised => "this build would fail",
        DepartureKind::OtherCode => "other code would run",
    };
    let message = format!("{what} on {}: {}", cards.join(", "), departure.reason);
    Finding {
        locations: Vec::from_iter(wavegrind_engine::locate_span(sources, departure.span, "first here".into())),
        // A baseline then holds for any card. The other reason has line numbers, so its words stand for it.
        signature: (departure.kind != DepartureKind::OtherCode).then(|| digest([&departure.reason])),
        help: Some(departure.help.into()),
        ..Finding::new(Kind::Portability, Severity::Warning, message)
    }
}
