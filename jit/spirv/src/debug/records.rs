//! The operands of debug records. The sets number their instructions alike, and differ in a few operands.

use super::DebugInfo;
use rustc_hash::FxHashMap;
pub use spirv::NonsemanticShaderDebuginfo100Op as Kind;
use wavegrind_lowlevel::{Id, Program};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// Its small numbers are literals. In the others they are constants.
    OpenCl100,
    Shader100,
    Shader200,
}

impl Dialect {
    pub fn of_set(name: &str) -> Option<Self> {
        match name {
            "OpenCL.DebugInfo.100" | "SPIRV.debug" => Some(Self::OpenCl100),
            "NonSemantic.Shader.DebugInfo.100" => Some(Self::Shader100),
            "NonSemantic.Shader.DebugInfo.200" => Some(Self::Shader200),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub dialect: Dialect,
    pub number: u32,
    pub operands: &'a [u32],
}

impl Record<'_> {
    pub fn kind(self) -> Option<Kind> {
        Kind::from_u32(self.number)
    }

    pub fn has_literals(self) -> bool {
        self.dialect == Dialect::OpenCl100
    }

    pub fn id(self, index: usize) -> Option<u32> {
        self.operands.get(index).copied()
    }
}

/// A module's records, with the strings and the constants that they name.
pub struct Records<'r, 'a> {
    pub debug: &'r DebugInfo<'a>,
    pub values: &'r FxHashMap<u32, Id>,
    pub program: &'r Program<'r>,
}

impl<'a> Records<'_, 'a> {
    pub fn get(&self, id: u32) -> Option<Record<'a>> {
        self.debug.records.get(&id).copied()
    }

    pub fn of_kind(&self, id: u32, kind: Kind) -> Option<Record<'a>> {
        self.get(id).filter(|record| record.kind() == Some(kind))
    }

    pub fn string(&self, id: u32) -> Option<String> {
        Some(self.debug.strings.get(&id)?.string(1).0)
    }

    pub fn constant(&self, id: u32) -> Option<u64> {
        self.program.known_bits(*self.values.get(&id)?)
    }

    /// An operand that one set has as a literal.
    pub fn number(&self, record: Record, index: usize) -> Option<u64> {
        let word = record.id(index)?;
        if record.has_literals() { Some(word.into()) } else { self.constant(word) }
    }

    /// A function's record, which that of a template may stand for.
    pub fn function(&self, id: u32) -> Option<Record<'a>> {
        let target = self.of_kind(id, Kind::DebugTypeTemplate).and_then(|template| template.id(0));
        self.of_kind(target.unwrap_or(id), Kind::DebugFunction)
    }

    pub fn source_of_scope(&self, id: u32) -> Option<u32> {
        self.function(id).map_or_else(|| self.get(id)?.id(0), |function| function.id(2))
    }

    /// A file's path and its MD5 sum. Translators put that where its text would be.
    pub fn source(&self, id: u32) -> Option<(String, Option<String>)> {
        let Some(record) = self.of_kind(id, Kind::DebugSource) else { return Some((self.string(id)?, None)) };
        let text = record.id(1).and_then(|text| self.string(text));
        Some((self.string(record.id(0)?)?, text.and_then(|text| Some(text.strip_prefix("//__CSK_MD5:")?.into()))))
    }
}
