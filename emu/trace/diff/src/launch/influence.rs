//! Which of a launch's arguments its findings can change.
//!
//! A race, for one, spoils the object that it is on. From there the doubt follows values, and memory that they are
//! stored to. Once it reaches a branch or a store's address, it covers everything.

use crate::Result;
use rustc_hash::FxHashSet;
use std::sync::Arc;
use wavegrind_analysis::{Analysis, Root, RootSet, Shortcuts, pointer_uses};
use wavegrind_command::Launch;
use wavegrind_findings::{Cause, Finding, Kind};
use wavegrind_ir::{Inst, Module, Terminator, Value};
use wavegrind_passes::Mode;
use wavegrind_passes::pointer::Object;
use wavegrind_replay::Stage;

pub struct Influence(RootSet);

impl Influence {
    pub fn of(stage: &Stage, launch: &Launch, findings: &[&Finding]) -> Result<Self> {
        if findings.is_empty() {
            return Ok(Self(RootSet::default()));
        }
        let (program, kernel) = stage.machine.kernel(launch.program, &launch.kernel)?;
        let module: &Arc<Module> = program.module();
        let Ok(analysis) = Analysis::new(module, kernel, Mode::Optimize, Shortcuts::NONE) else {
            return Ok(Self(RootSet::ALL));
        };
        let mut objects = Vec::new();
        for (number, argument) in launch.arguments.iter().enumerate() {
            if let Some(memory) = argument.memory() {
                objects.push((Root::Param(number), stage.objects.get(memory)?));
            }
        }
        let sharing = |root| objects.iter().filter(move |(_, own)| own.root == root).map(|&(param, _)| param);
        let aliases = Vec::from_iter(objects.iter().map(|(_, own)| RootSet::from_iter(sharing(own.root))));
        let keeps_undefined_bits =
            launch.indirect.is_empty() && objects.iter().all(|(_, own)| own.image.is_none() && !own.is_host_memory());
        let spoiled = findings.iter().map(|finding| spoiled_by(finding, &analysis, keeps_undefined_bits));
        let spoiled = spoiled.fold(RootSet::default(), union);
        Ok(Self(Flow { analysis: &analysis, aliases, spoiled, memory: spoiled, values: FxHashSet::default() }.settle()))
    }

    /// `None` stands for the SVM blocks that are no argument.
    pub fn reaches(&self, argument: Option<usize>) -> bool {
        self.0.intersects(RootSet::of(argument.map_or(Root::Indirect, Root::Param)))
    }
}

fn union(a: RootSet, b: RootSet) -> RootSet {
    RootSet(a.0 | b.0)
}

/// The objects whose accesses may go otherwise on another device.
fn spoiled_by(finding: &Finding, analysis: &Analysis, keeps_undefined_bits: bool) -> RootSet {
    match (finding.kind, finding.cause) {
        // The bits that it stores are marked as undefined, and are not compared.
        (Kind::Uninitialized, Some(Cause::UndefinedStore | Cause::UndefinedUpdate)) if keeps_undefined_bits => {
            RootSet::default()
        }
        (Kind::DataRace | Kind::WaveDependence | Kind::Aliasing | Kind::AccessMode | Kind::MisalignedAccess, _) => {
            let names = finding.parties.iter().filter_map(|party| party.object.as_deref());
            names.map(|name| named(analysis, name)).reduce(union).unwrap_or(RootSet::ALL)
        }
        _ => RootSet::ALL,
    }
}

/// Everything if no parameter or variable has the name.
fn named(analysis: &Analysis, name: &str) -> RootSet {
    let params = analysis.source().params.iter().enumerate().filter(|(_, param)| param.name == name);
    let globals = analysis.module.globals.iter().filter(|(_, global)| global.variable.name == name);
    let params = params.map(|(number, _)| Root::Param(number));
    let roots = RootSet::from_iter(params.chain(globals.map(|(id, _)| Root::Object(Object::Global(id)))));
    if roots == RootSet::default() { RootSet::ALL } else { roots }
}

/// What is in doubt so far.
struct Flow<'a> {
    analysis: &'a Analysis,
    /// The arguments that share an allocation.
    aliases: Vec<RootSet>,
    /// The objects that the findings name.
    spoiled: RootSet,
    memory: RootSet,
    values: FxHashSet<Value>,
}

impl Flow<'_> {
    fn settle(mut self) -> RootSet {
        let prepared = &self.analysis.prepared;
        loop {
            let before = (self.memory, self.values.len());
            let aliases = self.aliases.iter().copied().filter(|aliases| aliases.intersects(before.0));
            self.memory = aliases.fold(self.memory, union);
            for block in prepared.loops.order.iter().map(|&block| &prepared.function.blocks[block]) {
                block.insts.iter().for_each(|inst| self.follow(inst));
                if matches!(block.terminator, Terminator::Branch(condition, _) if self.values.contains(&condition)) {
                    return RootSet::ALL;
                }
                for edge in block.terminator.edges() {
                    for (&param, argument) in prepared.function.blocks[edge.to].params.iter().zip(&edge.args) {
                        self.values.extend(self.values.contains(argument).then_some(param));
                    }
                }
            }
            if before == (self.memory, self.values.len()) {
                return self.memory;
            }
        }
    }

    fn follow(&mut self, inst: &Inst) {
        let accesses = || pointer_uses(inst).map(|(pointer, usage)| (pointer, self.analysis.roots_of(pointer), usage));
        let reads_doubt = accesses().any(|(_, roots, usage)| usage.reads && roots.intersects(self.memory));
        let is_in_doubt = reads_doubt || inst.args.iter().any(|value| self.values.contains(value));
        for (pointer, roots, _) in accesses().filter(|(.., usage)| usage.writes) {
            if self.values.contains(&pointer) {
                self.memory = RootSet::ALL;
            } else if is_in_doubt || roots.intersects(self.spoiled) {
                // A finding names the object of one example, and its store may have others.
                self.memory = union(self.memory, roots);
            }
        }
        if is_in_doubt {
            self.values.extend(inst.results.iter().copied());
        }
    }
}
