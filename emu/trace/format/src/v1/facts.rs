//! A finding's cause and parties. They follow the list that has the finding, and the first release left them out.

use super::Stores;
use crate::wire::Decoded;
use std::ops::Range;
use wavegrind_findings::{self as live, Kind};

record! {
    /// A cause goes by its name.
    struct Facts { cause: Option<String>, parties: Vec<Party> }
    struct Party for live::Party {
        work_item: Option<[u64; 3]>,
        action: Option<Action>,
        object: Option<String>,
        bytes: Option<Range<i64>>,
        element: Option<String>,
    }
}

choice!(enum Action for live::Action { 0 => Read, 1 => Write, 2 => Update });

impl Facts {
    pub fn of(finding: &live::Finding) -> Self {
        let cause = finding.cause.and_then(|cause| serde_plain::to_string(&cause).ok());
        Self { cause, parties: Stores::freeze(&finding.parties) }
    }

    /// Gives each finding the facts at its place in the list.
    pub fn restore<'a>(stored: Vec<Self>, findings: impl Iterator<Item = &'a mut live::Finding>) -> Decoded<()> {
        let mut stored = stored.into_iter();
        for finding in findings {
            if let Some(facts) = stored.next() {
                finding.cause = facts.cause.and_then(|name| serde_plain::from_str(&name).ok());
                finding.parties = facts.parties.thaw()?;
            } else if matches!(finding.kind, Kind::DataRace | Kind::WaveDependence) {
                finding.parties = finding.locations.iter().map(|location| migrate(&location.label)).collect();
            }
        }
        Ok(())
    }
}

/// The first release has a race's two sides only as labels, such as "work-item (3, 4) reads `data[4]`".
fn migrate(label: &str) -> live::Party {
    let work_item = label.strip_prefix("work-item ").map(|rest| {
        let id = rest.split(char::is_alphabetic).next().unwrap_or_default();
        let mut axes = id.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok());
        std::array::from_fn(|_| axes.next().unwrap_or(0))
    });
    live::Party { work_item, element: label.split('`').nth(1).map(str::to_owned), ..live::Party::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_release_gives_both_sides_of_a_race() {
        let party = migrate("work-item (3, 14) reads `data[4]`");
        assert_eq!((party.work_item, party.element.as_deref()), (Some([3, 14, 0]), Some("data[4]")));
        assert_eq!(migrate("work-item 7 writes `a[1].x`").work_item, Some([7, 0, 0]));
        assert_eq!(migrate("this has no CLK_GLOBAL_MEM_FENCE"), live::Party::default());
    }
}
