//! Runs a case on the emulator, and writes that run as a trace.

use crate::Case;
use crate::case::Memory;
use parking_lot::Mutex;
use std::path::Path;
use std::sync::Arc;
use wavegrind_command::{Allocation, Command, DeviceId, Form, MemoryId, QueueId, Rect, Residence, Transfer, Work};
use wavegrind_engine::observer::{Control, Observer};
use wavegrind_findings::Finding;
use wavegrind_machine::{Host, Machine};
use wavegrind_replay::{Error, Result};
use wavegrind_trace::{Ending, MAX_TEXT_BYTES, Patch, Step, Writer};

const DEVICE: DeviceId = DeviceId(0);

/// A case, with what the emulator has made of it.
pub struct Trial {
    pub case: Case,
    /// Every buffer counts as a result, so undefined bits that are stored in one have their finding.
    pub findings: Vec<Finding>,
    results: Vec<Memory>,
    /// Those that the kernel has the code to write.
    written: Vec<MemoryId>,
    printed: Vec<u8>,
}

impl Trial {
    pub fn run(case: Case) -> Result<Self> {
        Self::observe(case, None)
    }

    pub(crate) fn observe(case: Case, observer: Option<&dyn Observer>) -> Result<Self> {
        let machine = Machine::new(case.setup.profiles.clone(), case.setup.config.clone());
        machine.execute(&case.build(), Host::Compiled(case.program.module.clone()))?;
        let mut storages = Vec::new();
        for (id, memory) in (0..).map(MemoryId).zip(&case.memories) {
            machine.execute(&Command::Allocate(allocation(id, memory)), Host::None)?;
            let storage = machine.region(id)?.storage;
            storage.write(0, &memory.bytes);
            if memory.has_undefined_bits() {
                storage
                    .definedness()
                    .set_undefined_bits(0, &memory.undefined)
                    .map_err(wavegrind_machine::Error::from)?;
            }
            storages.push(storage);
        }
        for view in &case.views {
            machine.execute(&Command::View(view.clone()), Host::None)?;
        }
        // On one thread, a race gives the same results each time.
        let outcome =
            machine.execute(&case.run(), Host::Control(Control { observer, in_order: true, ..Control::default() }))?;

        let results = case.memories.iter().zip(storages).map(|(memory, storage)| {
            let whole = 0..storage.size();
            let undefined = storage.definedness().undefined_bits(whole.clone()).unwrap_or_else(|| vec![0; whole.end]);
            Memory { bytes: storage.to_vec(whole).into(), undefined: undefined.into(), ..*memory }
        });
        let mut printed = Vec::new();
        for piece in outcome.printed.pieces_up_to(MAX_TEXT_BYTES) {
            printed.extend(piece.map_err(wavegrind_machine::Error::from)?);
        }
        let usage = machine.kernel_info(case.launch.program, &case.launch.kernel)?.usage;
        let writing = usage.iter().enumerate().filter(|(_, usage)| usage.writes);
        let written = writing.filter_map(|(argument, _)| case.memory_of(argument)).collect();
        Ok(Self { results: results.collect(), written, printed, findings: outcome.into_all_findings(), case })
    }

    /// Writes a new file, at an absolute path. The launch is its last command.
    pub fn write_trace(&self, path: &Path) -> Result<()> {
        let case = &self.case;
        let failure = Arc::new(Mutex::new(None));
        let noted = failure.clone();
        wavegrind_trace::create(path)?;
        let process = wavegrind_record::emulated_process(&case.setup.profiles, &case.setup.config);
        let writer = Writer::join(path.into(), process, move |error| *noted.lock() = Some(error));
        let patch = |(id, memory): (u64, &Memory)| Patch {
            memory: MemoryId(id),
            offset: 0,
            data: writer.store(&memory.bytes),
            undefined: memory.has_undefined_bits().then(|| writer.store(&memory.undefined)),
        };

        writer.step(&Step::new("clBuildProgram", case.build()));
        for (id, memory) in (0..).zip(&case.memories) {
            let is_written = memory.undefined.iter().any(|&bits| bits != u8::MAX);
            let whole = Rect::linear(0, memory.bytes.len()).ok().filter(|_| is_written);
            let contents = whole.map(|whole| Transfer::new(Form::Linear, whole, whole));
            let call = if memory.image.is_some() { "clCreateImage" } else { "clCreateBuffer" };
            writer.step(&Step {
                host_before: is_written.then(|| writer.store(&memory.bytes)),
                effects: Vec::from_iter(is_written.then(|| patch((id, memory)))),
                ..Step::new(call, Command::Allocate(Allocation { contents, ..allocation(MemoryId(id), memory) }))
            });
        }
        for view in &case.views {
            let call = if view.image.is_some() { "clCreateImage" } else { "clCreateSubBuffer" };
            writer.step(&Step::new(call, Command::View(view.clone())));
        }
        writer.step(&Step {
            effects: (0..)
                .zip(&self.results)
                .filter(|&(id, _)| self.written.contains(&MemoryId(id)))
                .map(patch)
                .collect(),
            printed: writer.store(&self.printed),
            findings: self.findings.clone(),
            in_order: true,
            ..Step::new("clEnqueueNDRangeKernel", case.run())
        });
        failure.lock().take().map_or(Ok(()), Err)?;
        wavegrind_trace::seal(path, Ending::default()).map_err(Error::from)
    }
}

impl Case {
    fn build(&self) -> Command {
        Command::Build { program: self.launch.program, device: DEVICE, recipe: self.program.recipe.clone() }
    }

    fn run(&self) -> Command {
        Command::Run { device: DEVICE, queue: QueueId(0), work: Work::Launch(self.launch.clone()) }
    }

    /// The memory that an argument lies in.
    pub(crate) fn memory_of(&self, argument: usize) -> Option<MemoryId> {
        let id = self.launch.arguments.get(argument)?.memory()?;
        Some(self.views.iter().find(|view| view.memory == id).map_or(id, |view| view.parent))
    }
}

impl Memory {
    fn has_undefined_bits(&self) -> bool {
        self.undefined.iter().any(|&bits| bits != 0)
    }
}

fn allocation(id: MemoryId, memory: &Memory) -> Allocation {
    Allocation {
        memory: id,
        devices: vec![DEVICE],
        size: memory.bytes.len(),
        access: memory.access,
        residence: Residence::Device,
        image: memory.image,
        contents: None,
    }
}
