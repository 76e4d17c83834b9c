//! The commands that a host program would issue.

use anyhow::{Context, Result};
use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use wavegrind_command::{
    Access, Allocation, Argument, Command, DeviceId, Form, Grid, Launch, MemoryId, ProgramId, QueueId, Recipe, Rect,
    Residence, Transfer, Work,
};
use wavegrind_findings::Finding;
use wavegrind_image::ImageLayout;
use wavegrind_ir::Module;
use wavegrind_machine::{Host, Machine, Outcome, Profile, limits};
use wavegrind_record::Recorder;
use wavegrind_session::{Config, Session};

const DEVICE: DeviceId = DeviceId(0);
const PROGRAM: ProgramId = ProgramId(0);

/// One card with one program.
pub struct Device {
    machine: Machine,
    recorder: Option<Recorder>,
    session: Arc<Session>,
    memories: Cell<u64>,
}

fn whole(size: usize) -> Result<Transfer> {
    let rect = Rect::linear(0, size)?;
    Ok(Transfer::new(Form::Linear, rect, rect))
}

impl Device {
    pub fn new(
        profile: Profile,
        config: Config,
        session: &Arc<Session>,
        recipe: Recipe,
        module: Arc<Module>,
    ) -> Result<Self> {
        let machine = Machine::new(vec![profile], config);
        let recorder = Recorder::start(session.clone(), machine.profiles());
        let device = Self { machine, recorder, session: session.clone(), memories: Cell::new(0) };
        let build = Command::Build { program: PROGRAM, device: DEVICE, recipe: Arc::new(recipe) };
        let built = device.execute("clBuildProgram", &build, Host::Compiled(module))?;
        built.findings.into_iter().for_each(|finding| session.report(finding, None));
        Ok(device)
    }

    pub fn profile(&self) -> &Profile {
        &self.machine.profiles()[DEVICE.0]
    }

    /// With no initial bytes, the memory is uninitialised.
    pub fn allocate(&self, size: usize, initial: Option<&[u8]>, image: Option<ImageLayout>) -> Result<MemoryId> {
        let memory = MemoryId(self.memories.replace(self.memories.get() + 1));
        let contents = initial.map(|_| whole(size)).transpose()?;
        let allocation = Allocation {
            memory,
            devices: vec![DEVICE],
            size,
            access: Access::ReadWrite,
            residence: Residence::Device,
            image,
            contents,
        };
        let call = if image.is_some() { "clCreateImage" } else { "clCreateBuffer" };
        self.execute(call, &Command::Allocate(allocation), initial.map_or(Host::None, Host::Source))?;
        Ok(memory)
    }

    /// Memory of the size of `bytes`, that has only these parts of them.
    pub fn allocate_in_part(
        &self,
        bytes: &[u8],
        parts: Vec<Range<usize>>,
        image: Option<ImageLayout>,
    ) -> Result<MemoryId> {
        let target = self.allocate(bytes.len(), None, image)?;
        for part in parts {
            let transfer =
                Transfer::new(Form::Linear, Rect::linear(0, part.len())?, Rect::linear(part.start, part.len())?);
            self.run("clEnqueueWriteBuffer", Work::Write { target, transfer }, Host::Source(&bytes[part]))?;
        }
        Ok(target)
    }

    pub fn launch(&self, kernel: &str, grid: Grid, arguments: Vec<Argument>) -> Result<Outcome> {
        limits::checked_local_bytes(self.profile(), &self.machine.kernel_info(PROGRAM, kernel)?, &arguments)
            .with_context(|| format!("cannot launch `{kernel}`"))?;
        let launch = Launch { program: PROGRAM, kernel: kernel.into(), grid, arguments, indirect: Vec::new() };
        self.run("clEnqueueNDRangeKernel", Work::Launch(launch), Host::None)
    }

    pub fn read(&self, source: MemoryId, bytes: &mut [u8]) -> Result<()> {
        self.run("clEnqueueReadBuffer", Work::Read { source, transfer: whole(bytes.len())? }, Host::Target(bytes))
            .map(drop)
    }

    /// Every buffer is a result, so undefined bits that the kernel has stored are used. Returns their findings.
    pub fn read_stains(&self, source: MemoryId) -> Result<Vec<Finding>> {
        let storage = self.machine.region(source)?.storage;
        if storage.stains().is_none() {
            return Ok(Vec::new());
        }
        let work = Work::Read { source, transfer: whole(storage.size())? };
        let mut findings = self.run("clEnqueueReadBuffer", work, Host::Target(&mut vec![0; storage.size()]))?.findings;
        findings.retain(|finding| finding.kernel.is_some());
        Ok(findings)
    }

    /// Of each byte, or `None` if all are defined.
    pub fn undefined_bits(&self, memory: MemoryId) -> Result<Option<Vec<u8>>> {
        let storage = self.machine.region(memory)?.storage;
        Ok(storage.definedness().undefined_bits(0..storage.size()))
    }

    fn run(&self, call: &str, work: Work, host: Host) -> Result<Outcome> {
        self.execute(call, &Command::Run { device: DEVICE, queue: QueueId(0), work }, host)
    }

    /// A trace shows the command as made by `call`.
    fn execute(&self, call: &str, command: &Command, host: Host) -> Result<Outcome> {
        let outcome = match &self.recorder {
            Some(recorder) => recorder.execute(&self.machine, call, command, host),
            None => self.machine.execute(command, host),
        }?;
        self.machine.coverage_news(command).into_iter().for_each(|news| self.session.cover(news));
        Ok(outcome)
    }
}
