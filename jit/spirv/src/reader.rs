//! Goes through a module, and keeps what its ids stand for.

use crate::debug::DebugInfo;
use crate::decorations::Decorations;
use crate::functions::Body;
use crate::{Instruction, Words, capabilities};
use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashMap;
use spirv::{AddressingModel, BuiltIn, ExecutionMode, ExecutionModel, Op, SourceLanguage};
use wavegrind_ir::{CType, Target};
use wavegrind_lowlevel::{Function, FunctionId, Id, Kernel, Linkage, VariableId, Writer};

/// As `OpSource` spells OpenCL C 2.0.
const VERSION_2: u32 = 200_000;

/// The state of reading one module. Each of the crate's modules adds the methods for one family of instructions.
pub struct Reader<'a, 'w> {
    pub writer: &'a mut Writer<'w>,
    pub target: Target,
    pub decorations: Decorations<'a>,
    pub debug: DebugInfo<'a>,
    pub language: Option<SourceLanguage>,
    pub has_memory_model: bool,
    pub sets: FxHashMap<u32, String>,
    /// Each with how deep it is nested.
    pub types: FxHashMap<u32, (CType, u32)>,
    pub values: FxHashMap<u32, Id>,
    pub variables: FxHashMap<u32, VariableId>,
    /// The variables that stand for built-ins, with the types of their values.
    pub inputs: FxHashMap<u32, (BuiltIn, CType)>,
    functions: FxHashMap<u32, FunctionId>,
    /// The kernels of each function, by their numbers in the program.
    entry_points: FxHashMap<u32, Vec<usize>>,
    pub body: Body,
}

/// Adds a module's functions, variables and kernels to a program.
pub fn read(bytes: &[u8], target: Target, writer: &mut Writer) -> Result<()> {
    let words = Words::new(bytes)?;
    let mut reader = Reader {
        writer,
        target,
        decorations: Decorations::default(),
        debug: DebugInfo::default(),
        language: None,
        has_memory_model: true,
        sets: FxHashMap::default(),
        types: FxHashMap::default(),
        values: FxHashMap::default(),
        variables: FxHashMap::default(),
        inputs: FxHashMap::default(),
        functions: FxHashMap::default(),
        entry_points: FxHashMap::default(),
        body: Body::default(),
    };
    ensure!(words.instructions().any(|inst| inst.op() == Some(Op::MemoryModel)), "the module has no OpMemoryModel");
    words.instructions().try_for_each(|inst| reader.survey(inst).map_err(|error| inst.blame(error)))?;
    let mut instructions = words.instructions();
    while let Some(inst) = instructions.next() {
        let read = match inst.op() {
            Some(Op::Function) => reader.function(inst, &mut instructions),
            _ => reader.global(inst),
        };
        read.map_err(|error| inst.blame(error))?;
    }
    reader.describe_variables();
    Ok(())
}

impl Instruction<'_> {
    /// Names this instruction in an error.
    pub(crate) fn blame(self, error: anyhow::Error) -> anyhow::Error {
        let name = self.op().map_or_else(|| format!("instruction {}", self.opcode), |op| format!("Op{op:?}"));
        error.context(format!("{name} at byte {}", 4 * self.at))
    }
}

impl<'a> Reader<'a, '_> {
    /// Notes what an instruction may refer to before it comes.
    fn survey(&mut self, inst: Instruction<'a>) -> Result<()> {
        match inst.op() {
            Some(Op::Capability) => capabilities::require(inst.word(0)?)?,
            Some(Op::MemoryModel) => match AddressingModel::from_u32(inst.word(0)?) {
                Some(AddressingModel::Physical64) if self.target.address_bits == 64 => {}
                Some(AddressingModel::Physical64) => bail!("the module has 64-bit addresses, and the device has not"),
                _ => bail!("only 64-bit addresses are supported; compile for spir64"),
            },
            Some(Op::ExtInstImport) => {
                let name = inst.string(1).0;
                let is_debug = self.debug.note_set(inst.word(0)?, &name);
                let is_known = is_debug || name == "OpenCL.std" || name.starts_with("NonSemantic.");
                ensure!(is_known, "the instruction set `{name}` is not supported");
                self.sets.insert(inst.word(0)?, name);
            }
            Some(Op::Source) => {
                self.language = SourceLanguage::from_u32(inst.word(0)?);
                self.has_memory_model = self.language != Some(SourceLanguage::OpenCL_C) || inst.word(1)? >= VERSION_2;
            }
            _ => {
                self.decorations.note(inst)?;
                self.debug.note(inst);
            }
        }
        Ok(())
    }

    fn global(&mut self, inst: Instruction<'a>) -> Result<()> {
        match inst.op() {
            Some(Op::EntryPoint) => self.entry_point(inst),
            Some(Op::ExecutionMode) => self.execution_mode(inst),
            Some(Op::ExecutionModeId) if inst.word(1)? == ExecutionMode::LocalSizeId as u32 => {
                bail!("a group's size that is no literal is not supported")
            }
            Some(op) => self.declaration(op, inst),
            None => bail!("it is unknown"),
        }
    }

    fn entry_point(&mut self, inst: Instruction) -> Result<()> {
        ensure!(inst.word(0)? == ExecutionModel::Kernel as u32, "the entry point is no kernel");
        let name = inst.string(2).0;
        let function = self.function_id(inst.word(1)?);
        let kernels = &mut self.writer.program.kernels;
        self.entry_points.entry(inst.word(1)?).or_default().push(kernels.len());
        kernels.push(Kernel {
            symbol: name.clone(),
            name,
            function,
            required_group_size: None,
            max_group_size: None,
            attributes: Vec::new(),
            uniform_groups: !self.has_memory_model,
            has_memory_model: self.has_memory_model,
            vocabulary: &wavegrind_ir::Vocabulary::OPENCL,
        });
        Ok(())
    }

    fn execution_mode(&mut self, inst: Instruction) -> Result<()> {
        let size = || Ok::<_, anyhow::Error>([inst.word(2)?, inst.word(3)?, inst.word(4)?]);
        let attribute = |name: &str| size().map(|[x, y, z]| format!("{name}({x},{y},{z})"));
        for &number in self.entry_points.get(&inst.word(0)?).into_iter().flatten() {
            let kernel = &mut self.writer.program.kernels[number];
            let width = self.target.wavefront_width;
            match ExecutionMode::from_u32(inst.word(1)?) {
                Some(ExecutionMode::LocalSize) => {
                    ensure!(!size()?.contains(&0), "a group's size is 0");
                    kernel.required_group_size = Some(size()?);
                    kernel.attributes.push(attribute("reqd_work_group_size")?);
                }
                Some(ExecutionMode::LocalSizeHint) => kernel.attributes.push(attribute("work_group_size_hint")?),
                Some(ExecutionMode::SubgroupSize) if inst.word(2)? != width => {
                    bail!("the kernel requires sub-groups of {}, and this device's have {width} lanes", inst.word(2)?)
                }
                Some(ExecutionMode::SubgroupSize) => {
                    kernel.attributes.push(format!("intel_reqd_sub_group_size({width})"))
                }
                Some(ExecutionMode::Initializer | ExecutionMode::Finalizer) => {
                    bail!("a kernel that runs when the module is loaded or unloaded is not supported")
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// It need not have been defined yet.
    pub fn function_id(&mut self, id: u32) -> FunctionId {
        let unknown = || Function::declaration(format!("%{id}"), Linkage::Internal, CType::Void);
        *self.functions.entry(id).or_insert_with(|| self.writer.program.functions.push(unknown()))
    }

    pub fn ty(&self, id: u32) -> Result<CType> {
        Ok(self.types.get(&id).with_context(|| format!("%{id} is no type"))?.0.clone())
    }

    pub fn value(&mut self, id: u32) -> Result<Id> {
        if let Some((builtin, ty)) = self.inputs.get(&id).cloned() {
            return self.input(builtin, ty);
        }
        self.values.get(&id).copied().with_context(|| format!("%{id} is no value here"))
    }

    pub fn operand(&mut self, inst: Instruction, index: usize) -> Result<Id> {
        self.value(inst.word(index)?)
    }

    /// Those from this index on.
    pub fn operands(&mut self, inst: Instruction, index: usize) -> Result<Vec<Id>> {
        inst.rest(index).iter().map(|&id| self.value(id)).collect()
    }

    pub fn known_bits(&self, id: u32) -> Option<u64> {
        self.writer.program.known_bits(*self.values.get(&id)?)
    }

    /// Gives its value to an instruction that starts with a type and an id.
    pub fn bind(&mut self, inst: Instruction, value: Id) -> Result<()> {
        ensure!(self.values.insert(inst.word(1)?, value).is_none(), "its id is defined twice");
        Ok(())
    }
}
