//! Any bytes as a trace: reading it, replaying it, querying it and exporting it each end in a result or an error.

use std::sync::Arc;
use wavegrind_command::Command;
use wavegrind_findings::{Finding, text};
use wavegrind_replay::accesses::{self, Filter};
use wavegrind_replay::{Catalog, Mismatch, Name, Replayer, Result, Setup, export, history, summary};
use wavegrind_trace::{Step, Trace, host_rect};

/// Work between these sizes is valid and slow. Less is quick, and more must be refused.
const SLOW_BYTES: std::ops::Range<usize> = 1 << 20..1 << 40;
const MAX_WORK_ITEMS: u64 = 1 << 13;
const LOOP_BUDGET: u64 = 1 << 8;

pub fn check(bytes: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let Ok(trace) = Trace::open(file.path()).map(Arc::new) else { return };
    let steps = Vec::from_iter((0..trace.len()).filter_map(|index| trace.step(index).ok()));
    let _ = trace.verify(drop);
    let _ = export::timeline(&trace, std::io::sink(), drop);
    trace.host_findings().flatten().for_each(|(_, finding)| render(&finding));
    for placed in &trace.ending().findings {
        text::render(&Finding { locations: placed.locations.clone(), ..placed.raw.clone() }, &placed.host, true);
    }
    for step in &steps {
        summary(&step.command);
        step.findings.iter().for_each(render);
    }
    let Ok(mut setups) = Setup::recorded(&trace) else { return };
    if steps.is_empty() || steps.iter().any(is_slow) {
        return;
    }
    for setup in &mut setups {
        (setup.config.threads, setup.config.loop_budget) = (1, Some(LOOP_BUDGET));
    }
    let mut replayer = Replayer::new(trace.clone(), setups.clone());
    let _ = replay(&mut replayer);
    let mut catalog = Catalog::new(&trace, &setups);
    for index in 0..trace.len() {
        let _ = query(&mut replayer, index);
        let _ = export::c_program(&mut catalog, index);
    }
    let _ = follow_a_buffer(&mut replayer, &mut catalog, &steps);
}

fn render(finding: &Finding) {
    text::render(finding, &[], true);
}

fn is_slow(step: &Step) -> bool {
    let allocated = if let Command::Allocate(allocation) = &step.command { allocation.size } else { 0 };
    let on_host = host_rect(&step.command).map_or(0, |rect| rect.span().end);
    let work_items = step.launch().map_or(0, |launch| launch.grid.global.into_iter().fold(1, u64::saturating_mul));
    SLOW_BYTES.contains(&allocated) || SLOW_BYTES.contains(&on_host) || work_items > MAX_WORK_ITEMS
}

fn replay(replayer: &mut Replayer) -> Result<()> {
    while replayer.position() < replayer.trace().len() {
        let replayed = replayer.advance(Default::default())?;
        replayed.outcome.findings.iter().for_each(render);
        for mismatch in replayed.mismatches {
            assert!(!matches!(&mismatch, Mismatch::Failed(cause) if cause.contains("internal error")));
        }
    }
    Ok(())
}

fn query(replayer: &mut Replayer, index: usize) -> Result<()> {
    let objects = replayer.trace().objects_before(index)?;
    replayer.seek(index);
    accesses::visit(replayer, &objects, &Filter::default(), &|_| (), &mut |_| Ok(()))
}

fn follow_a_buffer(replayer: &mut Replayer, catalog: &mut Catalog, steps: &[Step]) -> Result<()> {
    let mut arguments = steps.iter().filter_map(Step::launch).flat_map(|launch| &launch.arguments);
    let Some(memory) = arguments.find_map(|argument| argument.memory()) else { return Ok(()) };
    let buffer = catalog.required_buffer(&Name::Id(memory), None)?;
    history::visit(replayer, (&buffer, 0..4), usize::MAX, &|_| (), &mut |_| Ok(()))
}
