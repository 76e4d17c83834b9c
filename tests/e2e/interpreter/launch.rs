//! Runs a whole launch on the interpreter: group after group, and in a group each work-item up to the next barrier.

use std::sync::Arc;
use wavegrind_command::{Grid, Recipe, Source};
use wavegrind_interpreter::{Device, Error, Memory, Stop, Word, WorkItem};
use wavegrind_ir::{GlobalId, Module, Query, Space};
use wavegrind_machine::Profile;
use wavegrind_machine::compiler::{self, Includes};

const BUFFER_ALIGNMENT: u64 = 256;

/// The front end's IR for a card, before any pass.
pub fn build(device: &str, text: &str, options: &str) -> Arc<Module> {
    let source = Source { name: "test.cl".into(), text: text.into(), options: options.into(), headers: Vec::new() };
    let built = compiler::build(&Profile::find(device).unwrap(), &mut Recipe::from(source), Includes::Recorded);
    built.result.unwrap_or_else(|| panic!("{}", built.log))
}

pub struct Launch<'a> {
    module: &'a Module,
    grid: Grid,
    memory: Memory,
    global_addresses: Vec<u64>,
    /// The work-item that is running: its group's id, and its index in the group.
    group: [u64; 3],
    index: u64,
}

impl<'a> Launch<'a> {
    /// The local size must divide the global size.
    pub fn new(module: &'a Module, global: &[u32], local: &[u32]) -> Self {
        let padded = |sizes: &[u32]| std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1));
        let grid = Grid {
            dimensions: global.len() as u32,
            offset: [0; 3],
            global: padded(global).map(u64::from),
            local: padded(local),
            local_was_chosen: false,
        };
        let mut memory = Memory::new(1 << 20..1 << 30);
        let addresses = module
            .globals
            .values()
            .map(|global| memory.allocate_with(global.space, global.size, global.align, &global.initial).unwrap());
        let global_addresses = addresses.collect();
        let mut launch = Self { module, grid, memory, global_addresses, group: [0; 3], index: 0 };
        launch.relocate();
        launch
    }

    /// Writes the pointers among the globals' initial values.
    fn relocate(&mut self) {
        for (id, global) in &self.module.globals {
            for relocation in &global.relocations {
                let pointer = self.global_address(relocation.target).wrapping_add_signed(relocation.addend);
                let size = self.module.target.pointer_bytes() as usize;
                self.store(self.global_address(id) + relocation.at, size, pointer.into()).unwrap();
            }
        }
    }

    /// Adds a buffer, and gives its address.
    pub fn buffer(&mut self, words: &[u32]) -> u64 {
        let bytes = Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
        self.memory.allocate_with(Space::Global, bytes.len() as u64, BUFFER_ALIGNMENT, &bytes).unwrap()
    }

    /// The first words of a buffer, which must be defined.
    pub fn words(&self, buffer: u64, count: u32) -> Vec<u32> {
        let word = |index: u32| {
            let word = self.memory.load(buffer + 4 * u64::from(index), 4).unwrap();
            assert!(word.is_defined(), "word {index} is undefined");
            word.bits as u32
        };
        (0..count).map(word).collect()
    }

    /// Each work-item may run `fuel` instructions.
    pub fn run(&mut self, kernel: &str, args: &[u64], fuel: u64) -> Result<(), Error> {
        let function = self.module.kernels.iter().find(|each| each.name == kernel).expect(kernel).function;
        let args = Vec::from_iter(args.iter().copied().map(Word::from));
        let group_size: u64 = self.grid.local.map(u64::from).iter().product();
        for group in 0..self.grid.group_counts().iter().product() {
            self.start_group(group);
            let mut waiting = Vec::new();
            for index in 0..group_size {
                waiting.push((index, WorkItem::new(self.module, function, &args, fuel)?));
            }
            while !waiting.is_empty() {
                for (index, mut item) in std::mem::take(&mut waiting) {
                    self.index = index;
                    if item.run(self)? == Stop::Barrier {
                        waiting.push((index, item));
                    }
                }
            }
        }
        Ok(())
    }

    fn start_group(&mut self, group: u64) {
        self.group = self.grid.group_id(group);
        for (id, _) in self.module.globals.iter().filter(|(_, global)| global.space == Space::Local) {
            self.memory.make_undefined(self.global_address(id));
        }
    }
}

impl Device for Launch<'_> {
    type Error = Error;

    fn query(&self, query: Query) -> u64 {
        let width = u64::from(self.module.target.wavefront_width);
        let global_id = |index: u64, axis: u8| self.grid.work_item(self.group, index)[usize::from(axis)];
        match query {
            Query::WorkDim => self.grid.dimensions.into(),
            Query::Lane => self.index % width,
            Query::Wavefront => self.index / width,
            Query::LocalId(axis) => global_id(self.index, axis) - global_id(0, axis),
            Query::LocalSize(axis) | Query::EnqueuedLocalSize(axis) => self.grid.local[usize::from(axis)].into(),
            Query::GroupId(axis) => self.group[usize::from(axis)],
            Query::NumGroups(axis) => self.grid.group_counts()[usize::from(axis)],
            Query::GlobalSize(axis) => self.grid.global[usize::from(axis)],
            Query::GlobalOffset(axis) => self.grid.offset[usize::from(axis)],
            Query::GroupStart(axis) => global_id(0, axis),
        }
    }

    fn global_address(&self, global: GlobalId) -> u64 {
        self.global_addresses[global.as_u32() as usize]
    }

    fn space_of(&self, address: u64) -> Option<Space> {
        self.memory.space_of(address)
    }

    fn load(&self, address: u64, size: usize) -> Result<Word, Error> {
        self.memory.load(address, size)
    }

    fn store(&mut self, address: u64, size: usize, word: Word) -> Result<(), Error> {
        self.memory.store(address, size, word)
    }
}
