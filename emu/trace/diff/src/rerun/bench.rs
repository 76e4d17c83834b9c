//! The two kinds of device that commands can be run again on.

use super::beacon::{Beacon, Phase};
use crate::{Error, Result, Target};
use opencl_sys::*;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use wavegrind_command::{Command, Grid, Launch, MemoryId, Recipe, Work};
use wavegrind_findings::{Checks, Finding, Kind};
use wavegrind_machine::limits::{self, LimitError, Request};
use wavegrind_machine::{Host, Machine};
use wavegrind_passthrough::{Binary, Executor, Failure};
use wavegrind_session::Config;
use wavegrind_trace::{Process, Step, host_rect};

pub type Done<T> = std::result::Result<T, Failure>;

/// What a command gave, besides its bytes.
pub struct Executed {
    pub times: Option<[u64; 4]>,
    /// For a launch, unless the output could not be read.
    pub printed: Option<Vec<u8>>,
    /// An emulated device looks for hangs.
    pub findings: Vec<Finding>,
}

pub enum Bench<'a> {
    /// `stdout` reads what this process writes to its standard output.
    Real {
        executor: Box<Executor>,
        stdout: &'a File,
        beacon: &'a Beacon,
    },
    Emulated(Box<Machine>),
}

impl<'a> Bench<'a> {
    /// For one recorded process. Also returns the record of the new one.
    pub fn open(target: &Target, recorded: &Process, stdout: &'a File, beacon: &'a Beacon) -> Result<(Self, Process)> {
        let count = recorded.devices.len();
        let lockstep = recorded.lockstep;
        match target {
            Target::Real(name) => {
                let device = beacon.during(Phase::Preparing, || wavegrind_passthrough::find(name))?;
                let executor = beacon.during(Phase::Preparing, || Executor::new(&device).map(Box::new));
                let executor = executor.map_err(|error| Error::Request(format!("cannot open {device}: {error}")))?;
                Ok((
                    Self::Real { executor, stdout, beacon },
                    Process { lockstep, ..Process::current(vec![device.record; count]) },
                ))
            }
            Target::Emulated { profiles, quirks, .. } => {
                let cards = Vec::from_iter(profiles.iter().cycle().take(count).cloned());
                let checks = Checks::NONE.with(Kind::Hang);
                let &Process { loop_budget, schedule, .. } = recorded;
                let config =
                    Config { quirks: quirks.clone(), checks, loop_budget, lockstep, schedule, ..Config::default() };
                let process = wavegrind_record::emulated_process(&cards, &config);
                let machine = Machine::new(cards, config);
                Ok((Self::Emulated(Box::new(machine)), process))
            }
        }
    }

    /// Passes over what the driver has written so far, which no kernel printed.
    pub fn discard_output(&mut self) {
        if let Self::Real { stdout, .. } = self {
            // If this fails, the text is only compared with the next kernel's.
            let _ = stdout.seek(SeekFrom::End(0));
        }
    }

    /// Why a command cannot be run here.
    pub fn obstacle(&self, step: &Step) -> Option<&'static str> {
        let has_no_source = matches!(&step.command, Command::Build { recipe, .. } if recipe.sources.is_empty());
        match self {
            Self::Real { executor, .. } if !has_no_source || Binary::of(step).is_some() => {
                executor.obstacle(&step.command)
            }
            _ => has_no_source.then_some("the program has no source"),
        }
    }

    /// Where a real device has put an SVM block. An emulated one takes the recorded address.
    pub fn svm_address(&self, memory: MemoryId) -> Option<u64> {
        if let Self::Real { executor, .. } = self { executor.svm_address(memory) } else { None }
    }

    /// As [`Executor::macros_note`].
    pub fn macros_note(&mut self, recipe: &Recipe) -> Option<(String, String)> {
        let Self::Real { executor, beacon, .. } = self else { return None };
        beacon.during(Phase::Preparing, || executor.macros_note(recipe))
    }

    /// The grid that this device gives a launch which leaves the local size to it.
    pub fn own_grid(&self, command: &Command) -> Option<Grid> {
        let Command::Run { device, work: Work::Launch(launch), .. } = command else { return None };
        match self {
            Self::Real { executor, beacon, .. } => {
                Some(Grid { local: beacon.during(Phase::Preparing, || executor.choose_local(launch))?, ..launch.grid })
            }
            Self::Emulated(machine) => {
                let (program, kernel) = machine.kernel(launch.program, &launch.kernel).ok()?;
                let request = Request { local: None, ..launch.grid.into() };
                limits::grid(machine.profile(*device).ok()?, &program.module().kernels[kernel], request).ok()
            }
        }
    }

    /// As [`Executor::execute`].
    pub fn execute(&mut self, step: &Step, host: &mut [u8]) -> Done<Executed> {
        let machine = match self {
            Self::Real { executor, stdout, beacon } => {
                let times = beacon.during(Phase::Running, || match (&step.command, Binary::of(step)) {
                    (&Command::Build { program, .. }, Some(binary)) => executor.load(program, &binary).map(|()| None),
                    (command, _) => executor.execute(command, host),
                })?;
                let mut printed = Vec::new();
                let is_read = step.launch().is_some() && stdout.read_to_end(&mut printed).is_ok();
                return Ok(Executed { times, printed: is_read.then_some(printed), findings: Vec::new() });
            }
            Self::Emulated(machine) => machine,
        };
        if let Command::Run { device, work: Work::Launch(launch), .. } = &step.command {
            check_limits(machine, device.0, launch)?;
        }
        let given = match (step.work(), step.address) {
            (Some(Work::Read { .. }), _) => Host::Target(host),
            _ if host_rect(&step.command).is_some() && step.host_before.is_some() => Host::Source(host),
            (_, address) => address.map_or(Host::None, Host::Address),
        };
        let outcome = machine.execute(&step.command, given).map_err(failure)?;
        match step.work() {
            Some(Work::Map(mapping)) => self.read(mapping.memory, mapping.rect.span().start, host)?,
            Some(Work::Unmap(mapping)) if mapping.writes => {
                self.write(mapping.memory, mapping.rect.span().start, host)?
            }
            _ => {}
        }
        let pieces =
            step.launch().and_then(|_| outcome.printed.pieces().collect::<std::result::Result<Vec<_>, _>>().ok());
        Ok(Executed { times: None, printed: pieces.map(|pieces| pieces.concat()), findings: outcome.findings })
    }

    pub fn read(&self, memory: MemoryId, offset: usize, into: &mut [u8]) -> Done<()> {
        match self {
            Self::Real { executor, beacon, .. } => {
                beacon.during(Phase::Running, || executor.read(memory, offset, into))
            }
            Self::Emulated(machine) => {
                machine.region(memory).map(|own| own.storage.read(own.offset + offset, into)).map_err(failure)
            }
        }
    }

    pub fn write(&self, memory: MemoryId, offset: usize, bytes: &[u8]) -> Done<()> {
        match self {
            Self::Real { executor, beacon, .. } => {
                beacon.during(Phase::Preparing, || executor.write(memory, offset, bytes))
            }
            Self::Emulated(machine) => {
                machine.region(memory).map(|own| own.storage.write(own.offset + offset, bytes)).map_err(failure)
            }
        }
    }
}

fn refusal(code: i32, cause: impl ToString) -> Failure {
    Failure { detail: cause.to_string(), ..code.into() }
}

fn failure(error: wavegrind_machine::Error) -> Failure {
    let is_build = matches!(error, wavegrind_machine::Error::Build(_));
    refusal(if is_build { CL_BUILD_PROGRAM_FAILURE } else { CL_OUT_OF_RESOURCES }, error)
}

/// A machine leaves these to the runtime.
fn check_limits(machine: &Machine, device: usize, launch: &Launch) -> Done<()> {
    let (program, kernel) = machine.kernel(launch.program, &launch.kernel).map_err(failure)?;
    let profile = machine.profiles().get(device).ok_or(CL_INVALID_DEVICE)?;
    let info = machine.kernel_info(launch.program, &launch.kernel).map_err(failure)?;
    limits::check_launch(profile, &program.module().kernels[kernel], &info, launch).map_err(|error| match error {
        LimitError::LocalMemory { .. } => refusal(CL_OUT_OF_RESOURCES, error),
        _ => refusal(CL_INVALID_WORK_GROUP_SIZE, error),
    })
}
