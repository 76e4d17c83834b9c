//! Executes commands, and writes a step for each.

use crate::exposure::Exposure;
use crate::host_side::HostSide;
use crate::launch::Launcher;
use crate::{Stretch, stretches};
use parking_lot::Mutex;
use std::ops::Deref;
use wavegrind_command::{Command, MemoryId, Work};
use wavegrind_findings::Kind;
use wavegrind_machine::{DivergedOutcome, Error, Host, Machine, Outcome, Profile};
use wavegrind_session::{Config, Counter, Session};
use wavegrind_threads::Team;
use wavegrind_trace::{Device, MAX_TEXT_BYTES, Objects, Process, Step, Writer, now};

/// `CL_OUT_OF_RESOURCES`, the status of a command that the emulator could not run.
const FAILED: i32 = -5;
/// What stands for the call in a step that the driver makes by itself.
const MIGRATION: &str = "(lost writes)";

pub struct Recorder {
    writer: Writer,
    has_quirks: bool,
    threads: usize,
    state: Mutex<State>,
}

struct State {
    objects: Objects,
    exposure: Exposure,
    launcher: Launcher,
}

/// The calling process, as a trace describes it.
pub fn emulated_process(cards: &[Profile], config: &Config) -> Process {
    let device =
        |card: &Profile| Device { name: card.id.clone(), profile: Some(card.text.clone()), ..Device::default() };
    Process {
        quirks: config.quirks.clone(),
        checks: config.checks,
        kernels: config.kernels.clone(),
        except_kernels: config.except_kernels.clone(),
        loop_budget: config.loop_budget,
        strict: config.strict,
        lockstep: config.lockstep,
        schedule: config.schedule,
        ..Process::current(cards.iter().map(device).collect())
    }
}

impl Recorder {
    /// `None` unless the run asks for a trace.
    pub fn start(session: impl Deref<Target = Session> + Send + Sync + 'static, cards: &[Profile]) -> Option<Self> {
        let config = session.config().clone();
        let path = config.trace.as_ref()?.path.clone();
        let writer = Writer::join(path, emulated_process(cards, &config), move |error| {
            session.count(Counter::LostTraces);
            session.note(&format!("cannot write the trace: {error}; the program goes on unrecorded"));
        });
        let has_quirks = !config.quirks.is_empty();
        let threads = Team::allowed(config.threads);
        let state =
            State { objects: Objects::default(), exposure: Exposure::default(), launcher: Launcher::new(config) };
        Some(Self { writer, has_quirks, threads, state: Mutex::new(state) })
    }

    /// For calls, and for the findings that no command has.
    pub fn writer(&self) -> &Writer {
        &self.writer
    }

    /// As [`Machine::execute`]. `call` is the API function that made the command.
    pub fn execute(&self, machine: &Machine, call: &str, command: &Command, host: Host) -> Result<Outcome, Error> {
        if self.writer.has_stopped() {
            return machine.execute(command, host);
        }
        self.record(&mut self.state.lock(), machine, call, command, host)
    }

    /// As [`Self::execute`], for queued work whose card's copies of these objects [diverge](Machine::diverge).
    ///
    /// A trace has one set of contents for each object. So the command's step holds what it wrote, and if that is lost,
    /// a migration follows, whose effects are the latest contents.
    pub fn execute_diverged(
        &self,
        machine: &Machine,
        call: &str,
        command: &Command,
        host: Host,
        memories: &[MemoryId],
    ) -> Result<DivergedOutcome, Error> {
        let &Command::Run { device, queue, .. } = command else {
            return Err(Error::Malformed("only queued work has a card's copies"));
        };
        if self.writer.has_stopped() {
            return machine.diverge(device, memories, || machine.execute(command, host));
        }
        let mut state = self.state.lock();
        let diverged = machine.diverge(device, memories, || self.record(&mut state, machine, call, command, host))?;
        if !diverged.lost.is_empty() {
            let work = Work::Migrate { memories: diverged.lost.clone(), to_host: false };
            let mut step = Step { time: now()..now(), ..Step::new(MIGRATION, Command::Run { device, queue, work }) };
            for &memory in &diverged.lost {
                let latest = Stretch::latest(machine, &state.objects, memory)?;
                state.exposure.refresh(&latest, false)?;
                step.effects.push(latest.store(&self.writer, self.threads));
            }
            self.writer.step(&step);
        }
        Ok(diverged)
    }

    fn record(
        &self,
        state: &mut State,
        machine: &Machine,
        call: &str,
        command: &Command,
        host: Host,
    ) -> Result<Outcome, Error> {
        let mut step = Step::new(call, command.clone());
        let result = self.follow(state, machine, command, host, &mut step);
        match &result {
            Ok(outcome) => {
                let pieces = outcome.printed.pieces_up_to(MAX_TEXT_BYTES);
                step.printed = pieces.map(|piece| Ok(self.writer.store(&piece?))).collect::<Result<_, Error>>()?;
                step.findings = outcome.findings.clone();
            }
            // An object that could not be made leaves only its call behind.
            Err(_) if step.work().is_none() => return result,
            Err(error) => (step.status, step.error) = (FAILED, Some(error.to_string())),
        }
        self.writer.step(&step);
        result
    }

    fn follow(
        &self,
        State { objects, exposure, launcher }: &mut State,
        machine: &Machine,
        command: &Command,
        host: Host,
        step: &mut Step,
    ) -> Result<Outcome, Error> {
        let work = if let Command::Run { work, .. } = command { Some(work) } else { None };
        let mut reached = if work.is_some() { stretches(machine, objects, command)? } else { Vec::new() };
        step.host_writes = reached.iter().flat_map(|stretch| exposure.host_writes(stretch, &self.writer)).collect();
        let outcome = match work {
            Some(Work::Launch(launch)) => {
                let guest = if let Host::Control(control) = host { control.observer } else { None };
                timed(step, |step| launcher.run((machine, &self.writer), launch, &reached, guest, step))
            }
            _ => self.transfer(machine, host, step),
        }?;

        objects.apply(command).map_err(|_| Error::Malformed("the trace has lost track of a memory object"))?;
        match command {
            Command::Allocate(allocation) => {
                step.address = Some(machine.region(allocation.memory)?.storage.address());
                reached = stretches(machine, objects, command)?;
            }
            Command::Free(memory) => exposure.forget(*memory),
            Command::Unload(program) => launcher.forget(*program),
            _ => {}
        }
        // What the host has left unwritten in a mapping is undefined from here on.
        if matches!(work, Some(Work::Unmap(mapping)) if mapping.writes) {
            let has_gaps =
                |stretch: &&Stretch| stretch.storage.definedness().first_undefined(stretch.range.clone()).is_some();
            step.effects
                .extend(reached.iter().filter(has_gaps).map(|stretch| stretch.store(&self.writer, self.threads)));
        }
        // An overrun and a faulty driver both write where they should not.
        let strays = outcome.findings.iter().any(|finding| finding.kind == Kind::OutOfBounds)
            || (self.has_quirks && step.launch().is_none());
        for stretch in reached.iter_mut().filter(|stretch| stretch.writes) {
            let exposes = matches!(work, Some(Work::Map(_))) || stretch.storage.host_writes_directly();
            if strays && !exposes && !stretch.storage.is_copy() {
                stretch.widen();
            }
            exposure.refresh(stretch, exposes)?;
            step.effects.push(stretch.store(&self.writer, self.threads));
        }
        Ok(outcome)
    }

    /// Executes any command but a launch, and keeps the host's side of it.
    fn transfer(&self, machine: &Machine, host: Host, step: &mut Step) -> Result<Outcome, Error> {
        let side = HostSide::of(machine, &step.command);
        match host {
            Host::Target(bytes) => {
                step.host_before = side.and_then(|side| side.store_blank(bytes, &self.writer));
                let outcome = timed(step, |step| machine.execute(&step.command, Host::Target(bytes)))?;
                step.host_after = side.and_then(|side| side.store(bytes, &self.writer));
                Ok(outcome)
            }
            host => {
                if let (Some(side), Host::Source(bytes)) = (side, &host) {
                    step.host_before = side.store(bytes, &self.writer);
                }
                timed(step, |step| machine.execute(&step.command, host))
            }
        }
    }
}

fn timed<T>(step: &mut Step, work: impl FnOnce(&mut Step) -> T) -> T {
    let start = now();
    let result = work(step);
    step.time = start..now();
    result
}
