//! What the checks make of a whole launch.

use super::locate::note_without_lines;
use super::tally::Example;
use super::{Explanation, MemoryAccess, Names, Remark, Signatures, Subject, Tally, Violation, locate};
use wavegrind_execution::Dispatch;
use wavegrind_findings::{Cause, Finding, Party, digest};
use wavegrind_memory::Stain;

pub struct Verdict<'a> {
    names: Names<'a>,
    tally: Tally,
    /// Whether two groups conflicted, so that the results may depend on the threads.
    pub groups_raced: bool,
    /// The widest wavefront that is too narrow for what the kernel leaves to lockstep.
    pub breaks_at_width: Option<usize>,
}

/// Each list is by place, and those of one place are by rank. `call` and `host_stack` are left to the caller.
#[derive(Debug, Default)]
pub struct Findings {
    pub certain: Vec<Finding>,
    /// Stores of undefined bits, which only count if the bytes that they have stained are used.
    pub latent: Vec<(Stain, Finding)>,
    pub uses_of_stains: Vec<(Stain, Finding)>,
}

impl<'a> Verdict<'a> {
    pub(crate) fn new(dispatch: &'a Dispatch<'a>, tally: Tally) -> Self {
        Self { names: Names(dispatch), tally, groups_raced: false, breaks_at_width: None }
    }

    /// Of those in one place, the first is shown.
    pub(crate) fn report(&mut self, violation: Violation, explanation: Explanation) {
        self.tally.add_in_order(violation, explanation);
    }

    pub fn into_findings(self, signatures: &Signatures) -> Findings {
        let place = |Example { violation, .. }: &Example| (violation.origin.span, violation.kind, violation.severity);
        let mut examples = self.tally.into_examples();
        examples.sort_by_key(|example| (place(example), example.turn));
        let in_one_place = examples.chunk_by(|one, other| place(one) == place(other));
        let ranks = Vec::from_iter(in_one_place.flat_map(|examples| 0..examples.len() as u32));
        let mut findings = Findings::default();
        for (example, rank) in examples.into_iter().zip(ranks) {
            let subject = example.violation.subject;
            let finding = Finding { rank, ..finding(self.names, signatures, example) };
            match subject {
                Subject::Leaves(stain) => findings.latent.push((stain, finding)),
                Subject::Uses(stain) => findings.uses_of_stains.push((stain, finding)),
                _ => findings.certain.push(finding),
            }
        }
        findings
    }
}

fn finding(names: Names, signatures: &Signatures, Example { violation, explanation, .. }: Example) -> Finding {
    let Explanation { message, label, access, elsewhere, mut notes, help } = explanation;
    let analysis = names.0.analysis();
    let work_item = (violation.subject != Subject::Launch).then(|| names.global_id(violation.culprit));

    let signed = [violation.origin].into_iter().chain(elsewhere.first().map(|remark| remark.origin));
    let statements = signed.flat_map(|origin| signatures.of(analysis, origin));
    let signature = digest([signed_cause(names, &violation)].into_iter().chain(statements));

    if analysis.module.sources.resolve(violation.origin.span).is_none() {
        notes.push(note_without_lines(analysis, violation.origin));
    }
    let own = (violation.origin, label, Party { work_item, ..party(names, access) });
    let others = elsewhere.into_iter().map(|Remark { origin, label, access }| (origin, label, party(names, access)));
    let located = [own]
        .into_iter()
        .chain(others)
        .filter_map(|(origin, label, party)| Some((locate(analysis, origin, label)?, party)));
    let (locations, parties) = located.unzip();
    Finding {
        cause: violation.cause,
        count: violation.count,
        kernel: Some(analysis.source().name.clone()),
        locations,
        parties,
        work_item,
        spelt_ids: work_item.and_then(|_| names.spelt_ids(violation.culprit)),
        notes,
        help,
        signature: Some(signature),
        ..Finding::new(violation.kind, violation.severity, message)
    }
}

fn party(names: Names, access: Option<MemoryAccess>) -> Party {
    let Some(MemoryAccess { by, action, target, bytes }) = access else { return Party::default() };
    Party {
        work_item: by.map(|by| names.global_id(by)),
        action: Some(action),
        object: names.plain_name(target.allocation).map(str::to_owned),
        bytes: (target.allocation != 0 && bytes != 0).then(|| target.offset..target.offset + bytes as i64),
        element: names.expression(target, bytes).map(|(expression, _)| expression),
    }
}

/// The part of a signature that tells violations of one statement apart. Baselines depend on these words.
fn signed_cause(names: Names, violation: &Violation) -> String {
    let words = match (violation.cause, violation.subject) {
        (Some(Cause::PastEnd), _) => "past the end of ",
        (Some(Cause::BeforeStart), _) => "before the start of ",
        (Some(Cause::NullPointer), _) => "null",
        (Some(Cause::StrayPointer), _) => "stray",
        (_, Subject::Allocation(_)) => "in ",
        _ => "",
    };
    let object = if let Subject::Allocation(number) = violation.subject { names.plain_name(number) } else { None };
    words.to_owned() + object.unwrap_or_default()
}
