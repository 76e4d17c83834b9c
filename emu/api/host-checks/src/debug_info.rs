//! What the program's debug information says of the compile units that some frames lie in.
#![allow(unsafe_code)]

mod types;

use crate::shape::Shape;
use gimli::{Dwarf, EndianSlice, NativeEndian, UnitHeader};
use object::{Object, ObjectSection};
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use wavegrind_findings::HostFrame;

type Reader = EndianSlice<'static, NativeEndian>;

pub struct HostStruct {
    /// Its tag and its typedefs.
    pub names: Vec<String>,
    pub shape: Shape,
}

#[derive(Default)]
pub struct UnitFacts {
    pub is_c_family: bool,
    /// Whether it has a type with which threads can order themselves, and call no library for that.
    pub has_atomics: bool,
    pub structs: Vec<HostStruct>,
}

/// An executable or a library.
struct Module {
    dwarf: Dwarf<Reader>,
    /// Each is read on first use.
    units: Vec<(UnitHeader<Reader>, OnceLock<Arc<UnitFacts>>)>,
    /// By its start, the end of each range of code and the number of its unit.
    code: BTreeMap<u64, (u64, usize)>,
}

impl Module {
    /// `None` if it has no debug information. Otherwise its file stays mapped.
    fn open(path: &str) -> Option<Self> {
        // SAFETY: the process has this file mapped already, and would not outlive a change to it.
        let image = unsafe { memmap2::Mmap::map(&std::fs::File::open(path).ok()?) }.ok()?;
        object::File::parse(&*image).ok()?.section_by_name(".debug_info")?;
        let image: &'static [u8] = Box::leak(Box::new(image));
        let file = object::File::parse(image).ok()?;
        let section = |id: gimli::SectionId| {
            let bytes = match file.section_by_name(id.name()).and_then(|section| section.uncompressed_data().ok()) {
                Some(Cow::Borrowed(bytes)) => bytes,
                Some(Cow::Owned(bytes)) => bytes.leak(),
                None => &[],
            };
            Ok::<_, ()>(Reader::new(bytes, NativeEndian))
        };
        let mut module = Self { dwarf: Dwarf::load(section).ok()?, units: Vec::new(), code: BTreeMap::new() };
        let mut headers = module.dwarf.units();
        while let Ok(Some(header)) = headers.next() {
            let Ok(mut ranges) = module.dwarf.unit(header).and_then(|unit| module.dwarf.unit_ranges(&unit)) else {
                continue;
            };
            while let Ok(Some(range)) = ranges.next() {
                module.code.insert(range.begin, (range.end, module.units.len()));
            }
            module.units.push((header, OnceLock::new()));
        }
        Some(module)
    }

    fn unit_at(&self, address: u64) -> Option<Arc<UnitFacts>> {
        let (_, &(_, number)) = self.code.range(..=address).next_back().filter(|(_, (end, _))| address < *end)?;
        let (header, facts) = &self.units[number];
        let read = || self.dwarf.unit(*header).and_then(|unit| types::read(unit.unit_ref(&self.dwarf)));
        Some(facts.get_or_init(|| Arc::new(read().unwrap_or_default())).clone())
    }
}

/// Each only once. Frames with no debug information have none.
pub fn units_of(frames: &[HostFrame]) -> Vec<Arc<UnitFacts>> {
    static MODULES: Mutex<Option<HashMap<String, Option<Module>>>> = Mutex::new(None);
    let mut modules = MODULES.lock().unwrap_or_else(PoisonError::into_inner);
    let mut units = Vec::new();
    for frame in frames.iter().filter(|frame| frame.python.is_none()) {
        let module =
            modules.get_or_insert_default().entry(frame.module.clone()).or_insert_with(|| Module::open(&frame.module));
        // A return address lies just past its call.
        let unit = module.as_ref().and_then(|module| module.unit_at(frame.offset.saturating_sub(1)));
        units.extend(unit.filter(|unit| !units.iter().any(|known| Arc::ptr_eq(known, unit))));
    }
    units
}
