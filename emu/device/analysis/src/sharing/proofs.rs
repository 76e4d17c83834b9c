//! The proofs about one piece of memory in one launch. [`Shortcut`] says why each is sound.

use super::{Accesses, Alias, LaunchFacts, Repetition, Roles, affine};
use crate::Shortcut;
use wavegrind_ir::Space;

/// All that decides where the repeating accesses to some memory go. Launches with one key make the same ones.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct LaunchKey {
    numbers: Vec<u64>,
    aliases: Vec<Alias>,
}

impl Accesses {
    /// The reason, if there is one, why no access to the memory behind these aliases can race.
    pub fn prove_race_free(&self, launch: LaunchFacts, aliases: &[Alias]) -> Option<Shortcut> {
        let holds = |shortcut: &Shortcut| match shortcut {
            _ if !self.shortcuts.allow(*shortcut) => false,
            Shortcut::NoConflict => {
                !Roles::from_iter(self.uses_of(launch, aliases).map(|used| used.role)).have_conflict()
            }
            Shortcut::OneValue => self.store_one_value(launch, aliases),
            _ => affine::addresses_identify_work_items(self, launch, aliases),
        };
        [Shortcut::NoConflict, Shortcut::OneValue, Shortcut::OwnAddresses].into_iter().find(holds)
    }

    fn store_one_value(&self, launch: LaunchFacts, aliases: &[Alias]) -> bool {
        let mut values = self.uses_of(launch, aliases).map(|used| used.fixed_value);
        // Through two aliases, elements may overlap in part.
        aliases.len() == 1 && values.next().flatten().is_some_and(|first| values.all(|value| value == Some(first)))
    }

    /// How far the accesses to some memory repeat: from group to group if it is local, or else from launch to launch.
    pub fn repetition(&self, launch: LaunchFacts, aliases: &[Alias]) -> Repetition {
        let may_repeat = match aliases[0].space {
            Space::Local => self.shortcuts.allow(Shortcut::RepeatedGroup) && launch.grid.is_uniform(),
            _ => self.shortcuts.allow(Shortcut::RepeatedLaunch),
        };
        if !may_repeat {
            return Repetition::None;
        }
        self.uses_of(launch, aliases).map(|used| used.repetition).min().unwrap_or(Repetition::Alike)
    }

    pub fn launch_key(&self, LaunchFacts { grid, params, .. }: LaunchFacts, aliases: &[Alias]) -> LaunchKey {
        let sizes = grid.offset.into_iter().chain(grid.global).chain(grid.local.map(u64::from));
        // No repeating access depends on a floating-point argument.
        let others = params.iter().filter(|&&(param, _)| !self.kernel.function.ty(param).is_float());
        let numbers = [grid.dimensions.into()].into_iter().chain(sizes).chain(others.map(|&(_, bits)| bits));
        LaunchKey { numbers: numbers.collect(), aliases: aliases.into() }
    }
}
