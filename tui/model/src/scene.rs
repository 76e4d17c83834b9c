//! What can be seen at a stop: the call stack, the lanes, variables and expressions.

use crate::bytes::Bytes;
use crate::program::{Line, Listing};
use crate::{Rerun, Value, evaluate};
use anyhow::{Result, anyhow, ensure};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;
use wavegrind_engine::stepping::{Home, Point, Statement, Variable};
use wavegrind_findings::text::coordinates;
use wavegrind_front::{Expression, Given};
use wavegrind_ir::{CType, Constant, Origin, Scope, ScopeData, Target};

/// Expressions, or why they do not compile, by their scope and text.
pub type Compiled = FxHashMap<Option<Scope>, FxHashMap<String, Result<Arc<Expression>, String>>>;

/// One function of the call stack.
#[derive(Clone, Debug)]
pub struct Frame {
    pub function: String,
    pub line: Line,
}

/// Such as "tile + 3", for an object that has a name.
pub(crate) fn name_offset(name: &str, offset: i64, stride: u64) -> Option<String> {
    let sign = if offset < 0 { '-' } else { '+' };
    let distance = offset.unsigned_abs();
    Some(match distance.checked_rem(stride) {
        _ if name.is_empty() => return None,
        _ if offset == 0 => name.into(),
        Some(0) => format!("{name} {sign} {}", distance / stride),
        _ => format!("{name} {sign} {distance} bytes"),
    })
}

impl Rerun {
    pub fn target(&self) -> Target {
        self.program.module.target
    }

    pub fn width(&self) -> usize {
        self.target().wavefront_width as usize
    }

    pub fn wave(&self) -> usize {
        self.stop().wave
    }

    pub fn wave_count(&self) -> usize {
        self.tape.items.len().div_ceil(self.width())
    }

    /// The lanes that are active.
    pub fn mask(&self) -> u64 {
        self.stop().mask
    }

    pub fn is_active(&self, lane: usize) -> bool {
        self.mask() >> lane & 1 != 0
    }

    pub fn has_ended(&self) -> bool {
        self.stop().has_ended
    }

    /// The global ids of the wavefront's work-items, by lane.
    pub fn items(&self) -> &[[u64; 3]] {
        self.tape.items.chunks(self.width()).nth(self.wave()).unwrap_or_default()
    }

    /// Such as "5" or "(3, 4)".
    pub fn item_name(&self, lane: usize) -> String {
        coordinates(self.items().get(lane).copied().unwrap_or_default(), self.grid.dimensions)
    }

    pub(crate) fn group_name(&self) -> String {
        coordinates(self.group_id(), self.grid.dimensions)
    }

    /// A work-item's wavefront and lane, if it is in the present group.
    pub(crate) fn wave_and_lane(&self, item: [u64; 3]) -> Option<(usize, usize)> {
        let index = self.tape.items.iter().position(|&id| id == item)?;
        Some((index / self.width(), index % self.width()))
    }

    pub fn listing(&self, file: usize) -> &Listing {
        &self.program.listings[file]
    }

    /// The file name and line number of a row.
    pub fn line_name(&self, file: usize, row: usize) -> (&str, u32) {
        self.program.name(file, row)
    }

    /// Where the selected frame is.
    pub fn line(&self) -> Line {
        self.program.line(self.point().origin.span).unwrap_or_default()
    }

    pub(crate) fn statement(&self) -> Option<Statement> {
        self.kernel.symbols.statements[self.stop().site? as usize]
    }

    /// The call stack, from the innermost function out.
    pub(crate) fn points(&self) -> impl Iterator<Item = Point> {
        let point = self.statement().map(|statement| statement.point).unwrap_or_default();
        self.kernel.symbols.stack(if self.has_ended() { self.end_after(point) } else { point })
    }

    /// Where a wavefront ends whose last statement is at a point.
    fn end_after(&self, point: Point) -> Point {
        let scope = self.kernel.symbols.stack(point).last().and_then(|outermost| self.scope_after(outermost));
        Point { origin: Origin { span: self.kernel.symbols.end, inlined: None }, scope }
    }

    /// Where a wavefront ends that comes to the kernel's last statement.
    pub(crate) fn end_point(&self) -> Point {
        self.end_after(
            self.kernel.symbols.statements.iter().flatten().last().map(|last| last.point).unwrap_or_default(),
        )
    }

    /// The scope of one of the kernel's own statements, with the variable that the statement declares.
    fn scope_after(&self, Point { origin, scope }: Point) -> Option<Scope> {
        let module = &self.program.module;
        let name = self.kernel.symbols.function(Point::default());
        let function = &module.functions[module.kernels.iter().find(|kernel| kernel.name == name)?.function];
        let is_declared_here = |data: &ScopeData| match data.declares {
            Some(Constant::SlotAddress(slot)) => {
                (origin.span.start..origin.span.end).contains(&function.slots[slot].variable.span.start)
            }
            _ => false,
        };
        let declared = function.scopes.iter().find(|(_, data)| data.parent == scope && is_declared_here(data));
        declared.map(|(scope, _)| scope).or(scope)
    }

    fn point(&self) -> Point {
        self.points().nth(self.frame).unwrap_or_default()
    }

    pub fn frames(&self) -> Vec<Frame> {
        let frame = |point: Point| Frame {
            function: wavegrind_findings::text::demangle(self.kernel.symbols.function(point)).into(),
            line: self.program.line(point.origin.span).unwrap_or_default(),
        };
        self.points().map(frame).collect()
    }

    /// The selected frame's visible variables, in the order of their declarations.
    pub(crate) fn variables(&self) -> Vec<&Variable> {
        let mut names = FxHashSet::default();
        let mut visible =
            Vec::from_iter(self.kernel.symbols.variables(self.point()).filter(|each| names.insert(&each.name)));
        visible.reverse();
        visible
    }

    pub fn variable_names(&self) -> Vec<&str> {
        self.variables().into_iter().map(|variable| &*variable.name).collect()
    }

    fn in_scope(&self, point: Point) -> impl Iterator<Item = &Variable> {
        self.kernel.symbols.variables(point).chain(self.kernel.symbols.program_variables())
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&Variable> {
        self.in_scope(self.point()).find(|variable| variable.name == name)
    }

    pub(crate) fn compile_at(&self, point: Point, text: &str) -> Result<Arc<Expression>> {
        let line = self.program.line(point.origin.span).unwrap_or_default();
        let is_variable = |name: &str| self.in_scope(point).any(|variable| variable.name == name);
        self.kernel.redefinitions.check(&self.program, text, line, is_variable)?;
        let mut compiled = self.kernel.compiled.lock();
        let known = compiled.entry(point.scope).or_default();
        if !known.contains_key(text) {
            let given = |Variable { name, ty, space, .. }: Variable| Given { name, ty, space };
            let variables = Vec::from_iter(self.in_scope(point).cloned().map(given));
            let expression = self.program.expression(line.file, &variables, text);
            known.insert(text.into(), expression.map(Arc::new).map_err(|error| error.to_string()));
        }
        known[text].clone().map_err(|message| anyhow!(message))
    }

    pub(crate) fn compile(&self, text: &str) -> Result<Arc<Expression>> {
        self.compile_at(self.point(), text)
    }

    /// Makes sure that global memory is up to date, if an expression looks at it.
    pub(crate) fn prepare_for(&mut self, text: &str) -> Result<()> {
        match self.compile(text) {
            Ok(expression) if evaluate::reads_global_memory(&expression) => self.follow_earlier(),
            _ => Ok(()),
        }
    }

    /// An OpenCL C expression, in the selected frame of one lane.
    pub fn evaluate(&self, text: &str, lane: usize) -> Result<Value> {
        match self.variable(text) {
            Some(variable) => Ok(self.read_variable(variable, lane)),
            None => evaluate::evaluate(self, &*self.compile(text)?, lane),
        }
    }

    pub(crate) fn read_variable(&self, variable: &Variable, lane: usize) -> Value {
        let size = variable.ty.size(self.target()).unwrap_or(0) as usize;
        let bytes =
            variable.object.map_or_else(|| Bytes::undefined(size), |object| self.tape.read(object, 0..size, lane));
        Value { ty: variable.ty.clone(), bytes }
    }

    pub(crate) fn read_memory(&self, address: u64, size: usize, lane: usize) -> Result<Bytes> {
        let (object, offset) = self.tape.locate(address).ok_or_else(|| anyhow!("no memory lies at {address:#x}"))?;
        let name = &self.tape.objects[object].name;
        let extent = self.tape.objects[object].size;
        let outside = if offset < 0 { offset } else { offset.max(extent as i64) };
        let is_inside = offset >= 0 && size as u64 <= extent.saturating_sub(offset as u64);
        ensure!(is_inside, "out of bounds: byte {outside} of `{name}`, which has {extent} bytes");
        Ok(self.tape.read(object, offset as usize..offset as usize + size, lane))
    }

    /// What an argument points at, or the type of a variable in local or global memory.
    pub(crate) fn element_type(&self, object: usize) -> Option<CType> {
        let placed = &self.tape.objects[object];
        let Some(number) = placed.argument else {
            let mut globals = self.program.module.globals.values().map(|global| &global.variable);
            return globals
                .find(|each| each.name == placed.name && each.ty.size(self.target()) == Some(placed.size))
                .map(|each| each.ty.clone());
        };
        self.program.parameter(&self.step.launch()?.kernel, number).map(|(_, ty)| ty)
    }

    /// The object that an lvalue lies in, and its bytes there.
    pub(crate) fn place_of(&self, text: &str) -> Result<(usize, std::ops::Range<i64>)> {
        let pointer = self.evaluate(&format!("&({text})"), self.lane)?;
        let size = if let CType::Pointer(to) = &pointer.ty { to.ty.size(self.target()) } else { None };
        let (object, offset) = self.tape.locate(pointer.bits()).ok_or_else(|| anyhow!("`{text}` lies in no object"))?;
        Ok((object, offset..offset + size.unwrap_or(1) as i64))
    }

    /// Such as "tile + 3".
    fn name_address(&self, address: u64, stride: u64) -> Option<String> {
        let (object, offset) = self.tape.locate(address)?;
        name_offset(&self.tape.objects[object].name, offset, stride)
    }

    /// Private and local memory lie elsewhere than in the recorded run, so their addresses are left out.
    fn show_address(&self, address: u64, stride: u64) -> Option<String> {
        let (object, _) = self.tape.locate(address)?;
        let name = self.name_address(address, stride);
        match self.tape.objects[object].home {
            Home::Private(_) | Home::Local(_) => Some(format!("<{}>", name.as_deref().unwrap_or("a temporary"))),
            _ => Some(format!("{address:#x} <{}>", name?)),
        }
    }

    /// What may make the values here other than those of the recorded run.
    pub fn caveats(&self) -> impl Iterator<Item = &'static str> {
        let has_taken_turns =
            self.runner.depends_on_turns && self.tape.first_turn.is_some_and(|tick| tick <= self.tape.tick());
        let turns = "wavefronts have taken turns within a loop, perhaps not where they did in the run, so values that \
                     depend on their order are not certain";
        let addresses = "the kernel makes numbers of private or local addresses, which are not those of the run";
        [(has_taken_turns, turns), (self.kernel.exposes_addresses, addresses)]
            .into_iter()
            .filter_map(|(holds, text)| holds.then_some(text))
    }

    /// What a pointer points at, as the source would say it.
    pub(crate) fn pointer_name(&self, value: &Value) -> Option<String> {
        let CType::Pointer(to) = &value.ty else { return None };
        self.name_address(value.bits(), to.ty.size(self.target()).unwrap_or(1)).map(|name| format!("→ {name}"))
    }

    /// A value as text. A pointer names what it points into.
    pub fn format(&self, value: &Value, as_hex: bool) -> String {
        value.format(self.target(), as_hex, &|address, stride| self.show_address(address, stride))
    }
}
