//! Replays a trace under the profiler.

use crate::commands::replay::setups;
use crate::kernel_files::search_folders;
use crate::options::Emulation;
use crate::progress::Progress;
use crate::terminal;
use anyhow::{Context, Result};
use std::path::Path;
use std::sync::Arc;
use wavegrind_findings::Checks;
use wavegrind_profiler::{Inputs, Label, Next, Profiler, Report};
use wavegrind_replay::{Mismatch, Replayer, Stretch};
use wavegrind_report::{Source, SourceFinder};
use wavegrind_session::{Config, SOURCE_NAME};
use wavegrind_trace::{PIECE_BYTES, Trace};

pub struct Counting {
    /// What is to differ from the recorded run.
    pub emulation: Emulation,
    /// The command line's own settings, whose kernel filters choose what is counted.
    pub asked: Config,
}

/// The memory that a launch can reach.
struct Reachable(Vec<Stretch>);

impl Inputs for Reachable {
    fn size(&self) -> u64 {
        self.0.iter().map(|stretch| stretch.range.len() as u64).sum()
    }

    fn each_piece(&self, take: &mut dyn FnMut(&[u8])) {
        for Stretch { storage, range, .. } in &self.0 {
            range
                .clone()
                .step_by(PIECE_BYTES)
                .for_each(|at| take(&storage.to_vec(at..range.end.min(at + PIECE_BYTES))));
        }
    }
}

impl Counting {
    /// The kernels' files are looked for here, and beside `subject`, which is the program or the trace.
    pub fn count(&self, trace: Arc<Trace>, subject: &Path) -> Result<Report> {
        let setups = setups(&trace, Emulation { checks: Some(Checks::NONE), ..self.emulation.clone() })?;
        let mut replayer = Replayer::new(trace.clone(), setups);
        let mut profiler = Profiler::new(self.asked.shortcuts);
        let progress = Progress::new("counting", trace.len() as u64);
        for index in 0..trace.len() {
            let failure =
                self.follow(&mut replayer, &mut profiler).with_context(|| format!("cannot profile command {index}"))?;
            if let Some(cause) = failure {
                progress
                    .aside(|| terminal::say(format!("warning: command {index} fails, and is not counted: {cause}")));
            }
            progress.reach(index as u64);
        }
        let mut report = profiler.finish();
        locate(&mut report, subject);
        Ok(report)
    }

    /// Takes the next step, and says why if the card cannot do what the recorded one did.
    fn follow(&self, replayer: &mut Replayer, profiler: &mut Profiler) -> Result<Option<String>> {
        let index = replayer.position();
        let process = replayer.trace().process_of(index)?;
        let (step, stage) = replayer.upcoming()?;
        let next = match step.launch() {
            _ if step.status != 0 => Ok(Next::Execute),
            Some(launch) if !self.asked.selects(&launch.kernel) => Ok(Next::Skip),
            launch => {
                let inputs = Reachable(launch.and_then(|_| stage.stretches(&step).ok()).unwrap_or_default());
                profiler.expect(&stage.machine, Label { index, process, call: &step.call }, &step.command, &inputs)
            }
        };
        let replayed = match &next {
            Ok(Next::Skip) => {
                replayer.seek(index + 1);
                return Ok(None);
            }
            Ok(Next::Count(counter)) => replayer.advance(counter.control())?,
            _ => replayer.advance(Default::default())?,
        };
        match next {
            Ok(Next::Count(counter)) => profiler.absorb(*counter),
            Ok(_) => {}
            Err(error) => return Ok(Some(error.to_string())),
        }
        Ok(replayed
            .mismatches
            .into_iter()
            .find_map(|found| if let Mismatch::Failed(cause) = found { Some(cause) } else { None }))
    }
}

fn locate(report: &mut Report, subject: &Path) {
    let roots = search_folders(Some(subject));
    let mut finder = SourceFinder::default();
    report.locate(|file, text, lines| {
        let mut source = Source::new(text);
        lines
            .iter()
            .take_while(|_| file == SOURCE_NAME)
            .map(|&line| finder.find_in(&roots, &mut source, line))
            .collect()
    });
}
