//! The memory of a program's variables, which lasts from launch to launch.

use crate::Error;
use crate::address::{AddressZone, Addresses};
use cranelift_entity::SecondaryMap;
use std::sync::Arc;
use wavegrind_ir::{GlobalId, Module, Space};
use wavegrind_memory::Storage;

pub struct Variables(SecondaryMap<GlobalId, Option<Arc<Storage>>>);

impl Variables {
    pub fn new(module: &Module) -> Result<Self, Error> {
        let mut addresses = Addresses::new(AddressZone::Program, module.target);
        let mut variables = Self(SecondaryMap::new());
        for (id, global) in module.globals.iter().filter(|(_, global)| global.space != Space::Local) {
            let storage = Storage::new(global.size as usize, addresses.take(global.size), false)?;
            storage.write(0, &global.initial);
            variables.0[id] = Some(Arc::new(storage));
        }
        for (id, global) in &module.globals {
            for relocation in &global.relocations {
                let (Some(storage), Some(target)) = (variables.get(id), variables.get(relocation.target)) else {
                    continue;
                };
                let address = target.address().wrapping_add_signed(relocation.addend).to_le_bytes();
                storage.write(relocation.at as usize, &address[..module.target.pointer_bytes() as usize]);
            }
        }
        Ok(variables)
    }

    /// `None` for a local variable, of which each group has its own.
    pub fn get(&self, id: GlobalId) -> Option<&Arc<Storage>> {
        self.0[id].as_ref()
    }
}
