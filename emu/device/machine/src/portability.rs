//! `portability`: a command that works here would fail on another card that the user has named, or a build would fail
//! with the emulated card's own driver.
//!
//! Blind spot: a program that asks the device for its limits would issue other commands there, and a
//! kernel that tests the wavefront's width would take other paths.

mod builds;

use crate::Profile;
use crate::compiler::{self, Built};
use crate::dma::{Movement, quirks};
use crate::limits::{self, Request};
use builds::BuildWarnings;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use wavegrind_command::{Allocation, Launch, ProgramId, Recipe, Residence, View};
use wavegrind_engine::{Program, Shortcuts};
use wavegrind_findings::{Finding, Kind, Severity};
use wavegrind_ir::{Departure, DepartureKind, Module, SourceMap};

/// The cards to compare with.
pub struct OtherCards {
    cards: Vec<Profile>,
    programs: Mutex<FxHashMap<ProgramId, Builds>>,
}

/// A program as built for each card, or why it does not build.
type Builds = Arc<[Result<Program, String>]>;

/// Why something fails on one card.
struct Objection {
    reason: String,
    help: &'static str,
}

fn objection(reason: impl Into<String>, help: &'static str) -> Option<Objection> {
    Some(Objection { reason: reason.into(), help })
}

impl OtherCards {
    pub fn new(cards: Vec<Profile>) -> Self {
        Self { cards, programs: Mutex::default() }
    }

    /// One warning for each reason, with all the cards that share it.
    fn warnings(&self, what: &str, mut test: impl FnMut(usize, &Profile) -> Option<Objection>) -> Vec<Finding> {
        let mut objections = Vec::<(Objection, Vec<&str>)>::new();
        for (index, card) in self.cards.iter().enumerate() {
            let Some(new) = test(index, card) else { continue };
            match objections.iter_mut().find(|(known, _)| known.reason == new.reason) {
                Some((_, cards)) => cards.push(&card.id),
                None => objections.push((new, vec![&card.id])),
            }
        }
        let warning = |(Objection { reason, help }, cards): (Objection, Vec<&str>)| {
            let message = format!("{what} on {}: {reason}", cards.join(", "));
            Finding { help: Some(help.into()), ..Finding::new(Kind::Portability, Severity::Warning, message) }
        };
        objections.into_iter().map(warning).collect()
    }

    pub fn check_allocation(&self, allocation: &Allocation) -> Vec<Finding> {
        self.warnings("this allocation would fail", |_, card| {
            match (allocation.size as u64, card.memory.max_allocation) {
                _ if allocation.image.is_some() && !card.images => no_images(),
                _ if matches!(allocation.residence, Residence::Shared { .. }) && !card.has_svm() => {
                    objection("there is no SVM", "ask for CL_DEVICE_SVM_CAPABILITIES, and fall back on buffers")
                }
                (size, limit) if size > limit => objection(
                    format!("it takes {size} bytes, and the most is {limit}"),
                    "ask for CL_DEVICE_MAX_MEM_ALLOC_SIZE, and split the data",
                ),
                _ => None,
            }
        })
    }

    /// A buffer that lies directly in a block of SVM or USM is no sub-buffer, and may start at any byte of it.
    pub fn check_view(&self, view: &View, parent_is_block: bool) -> Vec<Finding> {
        self.warnings("this call would fail", |_, card| match card.memory.base_alignment_bits as usize / 8 {
            _ if view.image.is_some() && !card.images => no_images(),
            bytes if !parent_is_block && !view.offset.is_multiple_of(bytes) => objection(
                format!("a sub-buffer starts at byte {}, which is no multiple of {bytes}", view.offset),
                "ask for CL_DEVICE_MEM_BASE_ADDR_ALIGN, which counts bits, or pass an offset to the kernel",
            ),
            _ => None,
        })
    }

    /// Builds the program for each card, whose macros may change what its kernels need. `own` is the emulated card with
    /// its module, if that is to be judged too.
    pub fn load(&self, program: ProgramId, recipe: &Recipe, own: Option<(&Profile, &Module)>) -> Vec<Finding> {
        let build = |card| {
            let Built { log, result } = compiler::rebuild_without_extras(card, recipe);
            let module = result.ok_or_else(|| compiler::first_error(&log).unwrap_or_default())?;
            Program::new(module, Shortcuts::ALL).map_err(|error| error.to_string())
        };
        let programs: Builds = self.cards.iter().map(build).collect();
        self.programs.lock().insert(program, programs.clone());

        // What we advertise is left out here: the program may have asked, and would then do otherwise on the card.
        let is_certain = |departure: &Departure| departure.kind != DepartureKind::Advertised;
        let mut for_own = BuildWarnings::default();
        if let Some((card, module)) = own {
            let certain = module.departures.iter().filter(|departure| is_certain(departure));
            certain.for_each(|departure| for_own.add(card, departure, &module.sources));
        }
        let mut for_others = BuildWarnings::default();
        for (card, program) in self.cards.iter().zip(&*programs) {
            let Ok(module) = program.as_ref().map(Program::module) else { continue };
            let is_own = own.is_some_and(|(own, _)| own.id == card.id);
            let unreported = module.departures.iter().filter(|departure| !(is_own && is_certain(departure)));
            unreported.for_each(|departure| for_others.add(card, departure, &module.sources));
        }
        for_own.into_findings().chain(for_others.into_findings()).collect()
    }

    pub fn check_link_options(&self, options: &str, own: Option<&Profile>) -> Vec<Finding> {
        let other_cards = self.cards.iter().filter(|card| own.is_none_or(|own| own.id != card.id));
        let refusal = |card| Some((card, compiler::link_refusal(card, options)?));
        let refusals = Vec::from_iter(own.into_iter().chain(other_cards).filter_map(refusal));
        let no_sources = SourceMap::default();
        let mut warnings = BuildWarnings::default();
        refusals.iter().for_each(|(card, refusal)| warnings.add(card, refusal, &no_sources));
        warnings.into_findings().collect()
    }

    /// For a function that OpenCL 3.0 has added.
    pub fn check_new_function(&self, name: &str) -> Vec<Finding> {
        self.warnings("this call would fail", |_, _| {
            objection(
                format!("the driver has no {name}"),
                "ask for CL_PLATFORM_VERSION, and call it only from OpenCL 3.0 on",
            )
        })
    }

    /// For the use of an extension that we advertise, and that none of AMD's drivers has.
    pub fn check_extra_extension(&self, name: &str) -> Vec<Finding> {
        self.warnings("this call would fail", |_, _| {
            objection(format!("the driver has no {name}"), "look for it in CL_DEVICE_EXTENSIONS, and do without it")
        })
    }

    pub fn unload(&self, program: ProgramId) {
        self.programs.lock().remove(&program);
    }

    pub fn check_launch(&self, launch: &Launch, breaks_at_width: Option<usize>) -> Vec<Finding> {
        let Some(programs) = self.programs.lock().get(&launch.program).cloned() else { return Vec::new() };
        let what = "this launch would fail";
        let mut warnings = self.warnings(what, |index, card| match &programs[index] {
            Ok(program) => check_limits(card, program, launch).or_else(|| check_width(card, breaks_at_width?)),
            Err(complaint) => objection(
                format!("its program does not build: {complaint}"),
                "test for the extension or version with #if",
            ),
        });
        warnings.iter_mut().for_each(|warning| warning.kernel = Some(launch.kernel.to_string()));
        warnings
    }

    pub fn check_movement(&self, movement: &Movement) -> Vec<Finding> {
        let mut warnings = self.warnings("a driver gets this call wrong", |_, card| {
            let quirk = card.driver.quirks.iter().find(|quirk| quirk.steps(card, movement).is_some())?;
            objection(format!("{} (--quirk {})", quirk.summary(), quirk.name()), quirk.workaround())
        });
        warnings.iter_mut().for_each(|warning| warning.notes.push(quirks::describe(&movement.transfer)));
        warnings
    }
}

fn no_images() -> Option<Objection> {
    objection("there are no images", "ask for CL_DEVICE_IMAGE_SUPPORT, and fall back on buffers")
}

fn check_width(card: &Profile, breaks_at: usize) -> Option<Objection> {
    if card.is_cpu() {
        return objection("the kernel relies on lockstep, which a CPU does not have", "add barriers");
    }
    let width = Some(card.compute.wavefront_width).filter(|&width| width as usize <= breaks_at)?;
    objection(format!("the kernel relies on the lockstep of more than a wavefront's {width} lanes"), "add barriers")
}

fn check_limits(card: &Profile, program: &Program, launch: &Launch) -> Option<Objection> {
    let grid = launch.grid;
    let kernels = &program.module().kernels;
    let index = kernels.iter().position(|kernel| *kernel.name == *launch.kernel)?;
    let mut request = Request::from(grid);
    request.local = request.local.filter(|_| !grid.local_was_chosen);
    if let Err(error) = limits::grid(card, &kernels[index], request) {
        return objection(error.to_string(), "take the local size from CL_KERNEL_WORK_GROUP_SIZE");
    }
    let error = limits::checked_local_bytes(card, &program.kernel_info(index).ok()?, &launch.arguments).err()?;
    objection(error.to_string(), "size local memory from CL_DEVICE_LOCAL_MEM_SIZE")
}
