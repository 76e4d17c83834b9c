//! `division-by-zero`: an active lane's integer divisor is zero. The result is what AMD's cards give.
//!
//! Blind spots: none for `/` and `%`. Dividing the least integer by -1 wraps and is not reported.

use crate::faults::Story;
use crate::group::Group;
use crate::site::Call;
use wavegrind_findings::Kind;

/// The call's mask has the lanes that divide by zero.
pub fn report(group: &mut Group, call: Call) {
    let blame = group.blame(Kind::DivisionByZero, call.site.origin, call.mask);
    let item = blame.item;
    group.report(blame, |group| Story {
        message: format!("{} divides by zero", group.run.work_item(group.index, item)),
        label: "the divisor is 0".into(),
        notes: vec!["a GPU does not trap here: it goes on with a meaningless result".into()],
        help: Some("test the divisor first, as in `d != 0 ? x / d : 0`".into()),
        ..Story::default()
    });
}
