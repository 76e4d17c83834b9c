//! The executable's static variables, by its symbol table.
#![allow(unsafe_code)]

use crate::memory::PAGE;
use object::read::elf::ElfFile64;
use object::{NativeEndian, Object, ObjectSection, ObjectSymbol, SymbolKind};
use std::ops::Range;
use std::sync::LazyLock;

pub struct Variable {
    pub name: String,
    pub bytes: Range<usize>,
}

/// In other sections, programs walk from one variable to the next on purpose.
const SECTIONS: [&str; 5] = [".data", ".bss", ".rodata", ".ldata", ".lbss"];

pub fn variable(address: usize) -> Option<&'static Variable> {
    static VARIABLES: LazyLock<Vec<Variable>> = LazyLock::new(|| read().unwrap_or_default());
    let before = &VARIABLES[..VARIABLES.partition_point(|variable| variable.bytes.start <= address)];
    before.last().filter(|variable| variable.bytes.contains(&address))
}

/// In rising order. Of variables that overlap, such as aliases, one stands for all.
fn read() -> Option<Vec<Variable>> {
    let file = std::fs::File::open("/proc/self/exe").ok()?;
    // SAFETY: the system lets nobody write to a running executable, and `getauxval` touches no memory of ours.
    let (image, entry) = unsafe { (memmap2::Mmap::map(&file).ok()?, libc::getauxval(libc::AT_ENTRY)) };
    let elf = ElfFile64::<NativeEndian>::parse(&*image).ok()?;
    // The file is another if the program was started by naming the dynamic loader.
    let bias = Some(entry.wrapping_sub(elf.entry()) as usize).filter(|bias| bias.is_multiple_of(*PAGE))?;
    let sections = Vec::from_iter(SECTIONS.iter().filter_map(|name| Some(elf.section_by_name(name)?.index())));
    let symbols = elf.symbols().filter(|symbol| {
        symbol.kind() == SymbolKind::Data && symbol.section_index().is_some_and(|index| sections.contains(&index))
    });
    let mut variables = Vec::from_iter(symbols.filter_map(|symbol| {
        let start = bias.wrapping_add(symbol.address() as usize);
        // Compilers add a dot and a number to the names of functions' variables.
        let name = symbol.name().ok()?.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix('.');
        Some(Variable {
            name: name.or(symbol.name().ok())?.into(),
            bytes: start..start.checked_add(symbol.size() as usize)?,
        })
    }));
    variables.sort_by_key(|variable| variable.bytes.start);
    variables.dedup_by(|later, first| {
        let overlaps = later.bytes.start < first.bytes.end;
        if overlaps {
            first.bytes.end = first.bytes.end.max(later.bytes.end);
        }
        overlaps
    });
    Some(variables)
}
