//! A platform's cards, and the execution of commands on them.

mod copies;
mod coverage;
mod latent;
mod memories;
mod transfers;

pub use copies::DivergedOutcome;

use crate::compiler::{self, Built};
use crate::portability::OtherCards;
use crate::{Error, Host, KernelInfo, Outcome, Profile, Quirk};
use coverage::PendingCoverage;
use latent::Latent;
use memories::{Memories, MemoryObject};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::fmt::Display;
use std::sync::Arc;
use wavegrind_command::{
    Allocation, Argument, Command, DeviceId, Grid, Launch, MemoryId, ProgramId, Recipe, Residence, Work,
};
use wavegrind_engine::{self as engine, observer::Control};
use wavegrind_findings::{Checks, Finding, Kind};
use wavegrind_session::Config;
use wavegrind_session::coverage::News;
use wavegrind_threads::Team;

/// A program that makes an object of this size is likely to launch enough work-items for several threads.
const BYTES_FOR_THREADS: usize = 128 << 10;

/// Executes commands, from any thread. Putting them in order is the caller's job.
pub struct Machine {
    profiles: Vec<Profile>,
    config: Config,
    quirks: Vec<Quirk>,
    other_cards: OtherCards,
    remarks: Vec<String>,
    memories: Mutex<Memories>,
    latent: Latent,
    programs: Mutex<FxHashMap<ProgramId, Arc<engine::Program>>>,
    pending_coverage: Mutex<FxHashMap<ProgramId, PendingCoverage>>,
}

/// Looks up each name, and makes a remark of each failure.
fn known<T, E: Display>(names: &[String], find: impl Fn(&str) -> Result<T, E>, remarks: &mut Vec<String>) -> Vec<T> {
    names.iter().filter_map(|name| find(name).map_err(|error| remarks.push(error.to_string())).ok()).collect()
}

/// The engine runs a CPU's work-items in wavefronts too, so what relies on lockstep works here and not there.
fn note_lack_of_lockstep(findings: &mut [Finding]) {
    for finding in findings.iter_mut().filter(|finding| finding.kind == Kind::WaveDependence) {
        finding.notes.push("a CPU has no lockstep, so there this fails, whatever --lockstep says".into());
    }
}

impl Machine {
    pub fn new(profiles: Vec<Profile>, config: Config) -> Self {
        let memories = Mutex::new(Memories::new(&profiles, config.checks.has(Kind::Uninitialized)));
        let mut remarks = Vec::new();
        let quirks: Vec<Quirk> = known(&config.quirks, str::parse, &mut remarks);
        let other_cards = OtherCards::new(match &config.portability[..] {
            [all] if all == "all" => Profile::cards().collect(),
            names => known(names, Profile::find, &mut remarks),
        });
        for quirk in &quirks {
            let spared = profiles.iter().filter(|profile| !quirk.applies_to(profile));
            remarks
                .extend(spared.map(|card| format!("note: the quirk {} does not apply to {}", quirk.name(), card.id)));
        }
        Self {
            profiles,
            config,
            quirks,
            other_cards,
            remarks,
            memories,
            latent: Latent::default(),
            programs: Mutex::default(),
            pending_coverage: Mutex::default(),
        }
    }

    /// What the user should know of the configuration: the parts of it that have no effect.
    pub fn remarks(&self) -> &[String] {
        &self.remarks
    }

    /// In the order of their [`DeviceId`]s.
    pub fn profiles(&self) -> &[Profile] {
        &self.profiles
    }

    pub fn execute(&self, command: &Command, host: Host) -> Result<Outcome, Error> {
        let findings = match command {
            Command::Allocate(allocation) => self.allocate(allocation, host)?,
            Command::View(view) => {
                self.memories.lock().view(view)?;
                let parent_is_block = self.memories.lock().is_block(view.parent);
                self.other_cards.check_view(view, parent_is_block)
            }
            Command::Free(memory) => {
                let storage = self.memories.lock().free(*memory)?;
                storage.map_or_else(Vec::new, |storage| self.latent.never_read(&storage))
            }
            Command::Build { program, device, recipe } => {
                let loaded = self.load(*program, *device, recipe, host)?;
                let own = self.card_to_judge(*device).map(|card| (card, &**loaded.module()));
                self.other_cards.load(*program, recipe, own)
            }
            Command::Unload(program) => {
                self.programs.lock().remove(program);
                self.pending_coverage.lock().remove(program);
                self.other_cards.unload(*program);
                Vec::new()
            }
            Command::Run { device, work: Work::Launch(launch), .. } => {
                let control = if let Host::Control(control) = host { control } else { Control::default() };
                return self.launch(*device, launch, control);
            }
            Command::Run { device, work, .. } => {
                let mut findings = self.read_stains(work)?;
                findings.extend(self.transfer(*device, work, host)?);
                findings
            }
        };
        Ok(Outcome { findings, ..Outcome::default() })
    }

    /// A device's profile, unless the check of builds against its own driver is off.
    fn card_to_judge(&self, device: DeviceId) -> Option<&Profile> {
        self.profiles.get(device.0).filter(|_| self.config.checks.has(Kind::Portability))
    }

    /// The `portability` warnings for options of `clLinkProgram`, which no command holds.
    pub fn check_link_options(&self, device: DeviceId, options: &str) -> Vec<Finding> {
        self.other_cards.check_link_options(options, self.card_to_judge(device))
    }

    /// Those for a call of a function that OpenCL 3.0 has added.
    pub fn check_new_function(&self, name: &str) -> Vec<Finding> {
        self.other_cards.check_new_function(name)
    }

    /// Those for the use of an extension that AMD's own drivers lack.
    pub fn check_extra_extension(&self, name: &str) -> Vec<Finding> {
        self.other_cards.check_extra_extension(name)
    }

    /// What a command that has just been executed adds to the run's coverage.
    pub fn coverage_news(&self, command: &Command) -> Option<News> {
        match command {
            Command::Build { program, .. } => {
                let loaded = self.programs.lock().get(program)?.clone();
                let (pending_coverage, news) = PendingCoverage::new(loaded.module());
                self.pending_coverage.lock().insert(*program, pending_coverage);
                Some(news)
            }
            Command::Run { work: Work::Launch(launch), .. } => {
                let (program, kernel) = self.kernel(launch.program, &launch.kernel).ok()?;
                self.pending_coverage.lock().get_mut(&launch.program)?.after_launch(&program, kernel)
            }
            _ => None,
        }
    }

    fn allocate(&self, allocation: &Allocation, host: Host) -> Result<Vec<Finding>, Error> {
        let source = if let Host::Source(bytes) = host { Some(bytes) } else { None };
        let region = self.memories.lock().allocate(allocation, host)?;
        if region.size >= BYTES_FOR_THREADS && self.config.schedule.is_reference() {
            Team::prepare(Team::allowed(self.config.threads));
        }
        let mut findings = self.other_cards.check_allocation(allocation);
        if let Some(bytes) = source {
            findings.extend(self.initialise(allocation, &region, bytes)?);
        }
        Ok(findings)
    }

    /// Where the host finds the bytes of a memory object, for a mapping or SVM.
    pub fn host_pointer(&self, memory: MemoryId) -> Result<*mut u8, Error> {
        let region = self.object(memory)?.region;
        Ok(region.storage.as_ptr().wrapping_add(region.offset))
    }

    pub fn free_bytes(&self, device: DeviceId) -> u64 {
        self.memories.lock().free_bytes(device)
    }

    pub fn kernel_info(&self, program: ProgramId, kernel: &str) -> Result<KernelInfo, Error> {
        let (program, kernel) = self.kernel(program, kernel)?;
        Ok(program.kernel_info(kernel)?)
    }

    pub fn profile(&self, device: DeviceId) -> Result<&Profile, Error> {
        self.profiles.get(device.0).ok_or(Error::Malformed("there is no such device"))
    }

    fn object(&self, memory: MemoryId) -> Result<MemoryObject, Error> {
        self.memories.lock().get(memory).cloned()
    }

    pub fn residence(&self, memory: MemoryId) -> Result<Residence, Error> {
        Ok(self.memories.lock().get(memory)?.residence)
    }

    /// The latest contents of a memory object.
    pub fn region(&self, memory: MemoryId) -> Result<engine::Region, Error> {
        Ok(self.object(memory)?.region)
    }

    /// A program, and the number of one of its kernels.
    pub fn kernel(&self, program: ProgramId, name: &str) -> Result<(Arc<engine::Program>, usize), Error> {
        let program =
            self.programs.lock().get(&program).cloned().ok_or(Error::Malformed("there is no such program"))?;
        let kernel = program.module().kernels.iter().position(|kernel| kernel.name == name);
        Ok((program, kernel.ok_or(Error::Malformed("there is no such kernel"))?))
    }

    fn load(
        &self,
        program: ProgramId,
        device: DeviceId,
        recipe: &Recipe,
        host: Host,
    ) -> Result<Arc<engine::Program>, Error> {
        let guards_suspects = self.config.strict && self.config.checks != Checks::NONE;
        let mut module = match host {
            Host::Compiled(module) if module.guards_suspects || !guards_suspects => module,
            _ => {
                let Built { log, result } = compiler::rebuild(self.profile(device)?, recipe, guards_suspects);
                result.ok_or(Error::Build(log))?
            }
        };
        if self.config.checks == Checks::NONE && module.has_guards() {
            Arc::make_mut(&mut module).remove_guards();
        }
        if self.config.follows_lines {
            Arc::make_mut(&mut module).mark_blocks();
        }
        let shortcuts = if self.config.shortcuts { engine::Shortcuts::ALL } else { engine::Shortcuts::NONE };
        let loaded = Arc::new(engine::Program::new(module, shortcuts)?);
        self.programs.lock().insert(program, loaded.clone());
        Ok(loaded)
    }

    fn launch(&self, device: DeviceId, launch: &Launch, control: Control) -> Result<Outcome, Error> {
        let profile = self.profile(device)?;
        let (program, kernel) = self.kernel(launch.program, &launch.kernel)?;
        let Grid { dimensions, offset, global, local, .. } = launch.grid;
        let resolved = engine::Launch {
            kernel,
            grid: engine::Grid { dimensions, offset, global, local },
            arguments: launch
                .arguments
                .iter()
                .map(|argument| self.resolve(device, argument))
                .collect::<Result<_, _>>()?,
            indirect: launch.indirect.iter().map(|&memory| self.region(memory)).collect::<Result<_, _>>()?,
        };
        let settings = profile.settings(&self.config, &launch.kernel);
        let exposed = self.launch_reads_stains(launch, settings.checks != Checks::NONE)?;
        let mut outcome = program.launch(control, &resolved, &settings)?;
        if profile.is_cpu() {
            note_lack_of_lockstep(&mut outcome.findings);
        }
        outcome.findings.extend(exposed);
        self.latent.follow_launch(&mut outcome);
        outcome.findings.extend(self.other_cards.check_launch(launch, outcome.breaks_at_width));
        Ok(outcome)
    }

    fn resolve(&self, device: DeviceId, argument: &Argument) -> Result<engine::Argument, Error> {
        Ok(match *argument {
            Argument::Bytes(ref bytes) => engine::Argument::Bytes(bytes.clone()),
            Argument::Stray(address) => engine::Argument::Bytes(address.to_le_bytes().into()),
            Argument::Null => engine::Argument::Null,
            Argument::Local(size) => engine::Argument::Local(size),
            Argument::Sampler(bits) => engine::Argument::Sampler(bits),
            Argument::Memory { memory, offset } => match self.memories.lock().bring_to(device, memory)? {
                MemoryObject { region, image: Some(layout), .. } => engine::Argument::Image(region, layout),
                MemoryObject { region, image: None, .. } => engine::Argument::Buffer(region, offset as u64),
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use wavegrind_command::{Access, View};

    #[test]
    fn a_sub_buffer_must_be_aligned_on_other_cards_and_a_buffer_in_svm_need_not_be() {
        let config = Config { portability: vec!["gfx1100".into()], ..Config::default() };
        let machine = Machine::new(vec![Profile::find("gfx906").unwrap()], config);
        let count_findings = |command| machine.execute(&command, Host::None).unwrap().findings.len();
        let [block, buffer, sub_buffer] = [0, 1, 2].map(MemoryId);
        let access = Access::ReadWrite;
        let allocation = Allocation {
            memory: block,
            devices: vec![DeviceId(0)],
            size: 4096,
            access,
            residence: Residence::Shared { fine_grain: false },
            image: None,
            contents: None,
        };
        let view = |memory, parent, size| Command::View(View { memory, parent, offset: 16, size, access, image: None });
        assert_eq!(count_findings(Command::Allocate(allocation)), 0);
        assert_eq!(count_findings(view(buffer, block, 1024)), 0);
        assert_eq!(count_findings(view(sub_buffer, buffer, 16)), 1);
    }
}
