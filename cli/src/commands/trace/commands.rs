use super::rows::{self, Column, Rows, or_blank};
use super::{Common, Opened};
use anyhow::Result;
use serde::Serialize;
use wavegrind_command::{Argument, Command, Work};
use wavegrind_findings::text::counted;
use wavegrind_replay::summary;
use wavegrind_trace::Step;

/// List the commands: allocations, builds, transfers and launches
#[derive(clap::Args)]
pub struct Commands {
    #[command(flatten)]
    pub common: Common,
    /// List every API call and its result instead
    #[arg(long, conflicts_with = "command")]
    calls: bool,
}

const COMMAND_COLUMNS: &[Column] = &[("#", 5), ("call", -26), ("time", 10), ("what", -1)];
const CALL_COLUMNS: &[Column] = &[("#", 6), ("process", 7), ("thread", 6), ("call", -36), ("result", 6), ("time", 10)];

#[derive(Serialize)]
struct CommandRow<'a> {
    index: usize,
    call: &'a str,
    process: usize,
    status: i32,
    summary: String,
    start_ns: u64,
    duration_ns: u64,
    buffers: Vec<u64>,
    findings: Vec<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    device_times: Option<[u64; 4]>,
    #[serde(flatten)]
    queue: Option<QueueFields>,
    #[serde(flatten)]
    launch: Option<LaunchFields<'a>>,
}

#[derive(Serialize)]
struct QueueFields {
    device: usize,
    queue: u64,
}

#[derive(Serialize)]
struct LaunchFields<'a> {
    kernel: &'a str,
    global: [u64; 3],
    local: [u32; 3],
    offset: [u64; 3],
    in_order: bool,
    accesses: Option<u64>,
    access_bytes: Option<u64>,
}

#[derive(Serialize)]
struct CallRow {
    index: usize,
    call: String,
    result: i32,
    process: usize,
    thread: u32,
    start_ns: u64,
    duration_ns: u64,
}

impl Commands {
    pub fn print(&self, opened: &Opened) -> Result<()> {
        let trace = &opened.trace;
        let progress = rows::progress();
        if self.calls {
            let mut rows = Rows::new(opened.json, CALL_COLUMNS, &progress);
            for (index, call) in trace.calls().enumerate() {
                let (process, wavegrind_trace::Call { name: call, result, thread, time }) = call?;
                let start_ns = time.start;
                let duration_ns = time.end.saturating_sub(time.start);
                rows.add(&CallRow { index, call, result, process, thread, start_ns, duration_ns }, CallRow::cells)?;
            }
            return Ok(rows.finish("the trace has no calls")?);
        }
        let mut rows = Rows::new(opened.json, COMMAND_COLUMNS, &progress);
        for index in opened.commands() {
            rows::show_share(&progress, index as f64 / trace.len() as f64);
            let step = trace.step(index)?;
            let mut row = CommandRow::new(index, trace.process_of(index)?, &step);
            if let Some((launch, accesses)) = row.launch.as_mut().zip(step.accesses.as_ref()).filter(|_| opened.json) {
                let sizes = accesses.blocks.iter().map(|block| trace.stored_bytes(&block.records));
                launch.access_bytes = Some(sizes.sum::<Result<u64, _>>()?);
            }
            rows.add(&row, |row| row.cells(trace.processes().len() > 1))?;
        }
        Ok(rows.finish("the trace has no commands")?)
    }
}

impl<'a> CommandRow<'a> {
    fn new(index: usize, process: usize, step: &'a Step) -> Self {
        let (buffers, bytes) = moved(&step.command);
        Self {
            index,
            call: &step.call,
            process,
            status: step.status,
            summary: summary(&step.command),
            start_ns: step.time.start,
            duration_ns: step.time.end.saturating_sub(step.time.start),
            buffers: buffers.iter().map(|memory| memory.0).collect(),
            findings: step.findings.iter().map(|finding| finding.kind.name()).collect(),
            error: step.error.as_deref(),
            bytes,
            device_times: step.device_times,
            queue: match step.command {
                Command::Run { device, queue, .. } => Some(QueueFields { device: device.0, queue: queue.0 }),
                _ => None,
            },
            launch: step.launch().map(|launch| LaunchFields {
                kernel: &launch.kernel,
                global: launch.grid.global,
                local: launch.grid.local,
                offset: launch.grid.offset,
                in_order: step.in_order,
                accesses: step
                    .accesses
                    .as_ref()
                    .map(|accesses| accesses.blocks.iter().fold(0, |count, block| block.count.saturating_add(count))),
                access_bytes: None,
            }),
        }
    }

    fn cells(&self, names_process: bool) -> Vec<String> {
        let process = or_blank(names_process.then(|| format!("process {}: ", self.process)));
        let accesses = self.launch.as_ref().and_then(|launch| launch.accesses);
        let remarks = [
            accesses.map(|count| counted(count, "access")),
            (self.status != 0).then(|| format!("failed with {} {}", self.status, self.error.unwrap_or_default())),
            (!self.findings.is_empty()).then(|| format!("found {}", self.findings.join(", "))),
        ];
        let remarks: String = remarks.into_iter().flatten().map(|remark| format!("; {remark}")).collect();
        vec![
            self.index.to_string(),
            self.call.into(),
            time(self.duration_ns),
            format!("{process}{}{remarks}", self.summary),
        ]
    }
}

impl CallRow {
    fn cells(&self) -> Vec<String> {
        let Self { index, call, result, process, thread, duration_ns, .. } = self;
        [&index as &dyn ToString, process, thread, call, result, &time(*duration_ns)].map(ToString::to_string).into()
    }
}

fn time(nanoseconds: u64) -> String {
    format!("{:.3} ms", nanoseconds as f64 / 1e6)
}

/// The memory objects that a command names, and how many bytes it makes or moves.
fn moved(command: &Command) -> (Vec<wavegrind_command::MemoryId>, Option<usize>) {
    let work = match command {
        Command::Allocate(new) => return (vec![new.memory], Some(new.size)),
        Command::View(view) => return (vec![view.memory, view.parent], Some(view.size)),
        Command::Free(memory) => return (vec![*memory], None),
        Command::Build { .. } | Command::Unload(_) => return (Vec::new(), None),
        Command::Run { work, .. } => work,
    };
    match work {
        Work::Write { target: memory, transfer } | Work::Read { source: memory, transfer } => {
            (vec![*memory], Some(transfer.source.volume()))
        }
        Work::Copy { source, target, transfer } => (vec![*source, *target], Some(transfer.source.volume())),
        Work::Fill { target, rect, .. } => (vec![*target], Some(rect.volume())),
        Work::Map(mapping) | Work::Unmap(mapping) => (vec![mapping.memory], Some(mapping.rect.volume())),
        Work::Migrate { memories, .. } | Work::Discard { memories, .. } => (memories.clone(), None),
        Work::Launch(launch) => (launch.arguments.iter().filter_map(Argument::memory).collect(), None),
    }
}
