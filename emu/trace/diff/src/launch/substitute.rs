//! The code that a run's device ran, where that is not just what the run's trace builds.

use crate::Result;
use std::sync::Arc;
use wavegrind_command::{Command, DeviceId, ProgramId, Recipe};
use wavegrind_machine::Host;
use wavegrind_replay::Stage;

const BORROWED: &str = "its program came from a binary, which may not have been built from the other run's source";
const UNBUILT: &str =
    "the device's compiler has other macros or options, with which the emulator cannot build the source";

pub struct Substitute {
    /// The source with no options added.
    plain: Arc<Recipe>,
    /// What the referee's machine has, once it has been loaded.
    pub recipe: Arc<Recipe>,
    is_loaded: bool,
    /// Why that may still not be the device's code.
    pub doubt: Option<&'static str>,
}

impl Substitute {
    /// The compiler's own `macros` come before a source's options, and `options` after them.
    pub fn new(plain: &Arc<Recipe>, is_borrowed: bool, macros: &str, options: &str) -> Self {
        let mut recipe = Recipe::clone(plain);
        for source in &mut recipe.sources {
            source.options = format!("{macros} {} {options}", source.options);
        }
        Self {
            plain: plain.clone(),
            recipe: Arc::new(recipe),
            is_loaded: false,
            doubt: is_borrowed.then_some(BORROWED),
        }
    }

    /// Puts it in the program's place, with the values that the program's variables have by now.
    pub fn load(&mut self, stage: &Stage, program: ProgramId, device: DeviceId, kernel: &str) -> Result<()> {
        if std::mem::replace(&mut self.is_loaded, true) {
            return Ok(());
        }
        let machine = &stage.machine;
        let old = machine.kernel(program, kernel).ok();
        let build = |recipe: &Arc<Recipe>| {
            machine.execute(&Command::Build { program, device, recipe: recipe.clone() }, Host::None)?;
            machine.kernel(program, kernel)
        };
        let (new, _) = build(&self.recipe).or_else(|_| {
            self.doubt = Some(UNBUILT);
            self.recipe = self.plain.clone();
            build(&self.plain)
        })?;
        for (old, new) in old.iter().flat_map(|(old, _)| old.variables()).zip(new.variables()) {
            new.write(0, &old.to_vec(0..old.size().min(new.size())));
        }
        Ok(())
    }
}
