//! One launch as a launch file, with its source, its inputs and its expected results beside it.

use crate::element::{Element, Number};
use crate::image;
use anyhow::{Context, Result, bail, ensure};
use std::path::Path;
use toml::{Table, Value};
use wavegrind_command::Argument;
use wavegrind_files::{Output, Plan};
use wavegrind_ir::{CType, KernelParam, Target};
use wavegrind_machine::SourceForm;
use wavegrind_replay::Catalog;
use wavegrind_replay::export::{check_holds_no_pointers, runs_by_definedness, uses_undefined_bits};
use wavegrind_trace::{Contents, Object, Objects, Process, Step, Trace};

/// Each file and its bytes. The launch file itself comes last, so that it never names what is not there.
pub fn export(catalog: &mut Catalog, index: usize, plan: &Plan, output: Output) -> Result<Vec<(Output, Vec<u8>)>> {
    let trace = catalog.trace;
    let step = &trace.step(index)?;
    let launch = step.launch().with_context(|| format!("command {index} is {}, not a launch", step.call))?;
    check_holds_no_pointers(trace, index, launch)?;
    let program = catalog.program(index, launch.program)?;
    let [(source, options)] = &program.sources()?[..] else {
        bail!("the program is linked from several sources, and a launch file has one; export it as C");
    };
    let objects = trace.objects_before(index)?;
    let target = program.module.target;
    let path = output.name();
    let process = &trace.processes()[trace.process_of(index)?];
    let mut exporter =
        Exporter { trace, index, step, objects, target, plan, path, files: Vec::new(), used: Vec::new() };
    let mut text = format!("# wavegrind launch {} FILE\nversion = 1\n", command_options(&program.profile.id, process));
    let axes =
        |sizes: [u64; 3]| Value::Array(sizes.into_iter().take(launch.grid.dimensions as usize).map(number).collect());
    let keys = [
        ("source", exporter.beside(SourceForm::of(source).file_extension(), source.clone())?),
        ("options", (*options).into()),
        ("kernel", (*launch.kernel).into()),
        ("global", axes(launch.grid.global)),
        ("local", axes(launch.grid.local.map(u64::from))),
        ("offset", axes(launch.grid.offset)),
    ];
    text.extend(keys.map(|(key, value)| format!("{key} = {value}\n")));
    text += "\n[args]\n";
    for (param, argument) in program.kernel(launch)?.params.iter().zip(&launch.arguments) {
        let value = exporter.argument(param, argument).with_context(|| format!("argument `{}`", param.name))?;
        text += &format!("{} = {value}\n", Value::from(param.name.as_str()));
    }
    exporter.files.push((output.clone(), text.into_bytes()));
    Ok(exporter.files)
}

/// Those that a launch's findings depend on.
fn command_options(device: &str, process: &Process) -> String {
    let others = [
        process.strict.then(|| "--strict".into()),
        (process.lockstep > 1).then(|| format!("--lockstep {}", process.lockstep)),
        (!process.schedule.is_reference()).then(|| format!("--schedule {}", process.schedule)),
        process.loop_budget.map(|budget| format!("--loop-budget {budget}")),
    ];
    others.into_iter().flatten().fold(format!("--device {device:?}"), |all, option| all + " " + &option)
}

/// Integers too large for TOML are strings.
fn number(value: impl Into<i128>) -> Value {
    let value = value.into();
    i64::try_from(value).map_or_else(|_| value.to_string().into(), Value::Integer)
}

/// The start and the end of each run of bytes that have no defined bit.
fn unwritten_ranges(undefined_bits: &[u8]) -> Vec<Value> {
    let unwritten = runs_by_definedness(undefined_bits).filter(|(_, is_written)| !is_written);
    unwritten.map(|(run, _)| vec![number(run.start as u64), number(run.end as u64)].into()).collect()
}

struct Exporter<'a> {
    trace: &'a Trace,
    index: usize,
    step: &'a Step,
    objects: Objects,
    target: Target,
    plan: &'a Plan,
    path: &'a Path,
    files: Vec<(Output, Vec<u8>)>,
    /// The arguments so far, each with whether the launch wrote it.
    used: Vec<(Object, bool)>,
}

impl Exporter<'_> {
    /// Adds a file whose name differs in its extension, and by a number if it must. Returns that name.
    fn beside(&mut self, extension: &str, bytes: Vec<u8>) -> Result<Value> {
        let output = self.plan.companion(&self.path.with_extension(extension), &bytes)?;
        let name = output.name().file_name().unwrap_or_default().to_string_lossy().as_ref().into();
        self.files.push((output, bytes));
        Ok(name)
    }

    fn argument(&mut self, param: &KernelParam, argument: &Argument) -> Result<Value> {
        Ok(match *argument {
            Argument::Stray(_) => bail!("it points into no block, which a launch file cannot say; share the trace"),
            Argument::Null => "null".into(),
            Argument::Sampler(bits) => image::sampler_names(bits).into(),
            Argument::Local(size) => self.count(param, size as usize).into(),
            Argument::Memory { memory, offset } => {
                let object = self.objects.get(memory)?;
                let rest = object.in_root(offset..object.size);
                self.memory(param, Object { offset: rest.start, size: rest.len(), ..object })?.into()
            }
            Argument::Bytes(ref bytes) => {
                let element = Element::of(&param.ty, self.target)?;
                ensure!(
                    element.size == bytes.len(),
                    "it has {} bytes, and `{element}` has {}",
                    bytes.len(),
                    element.size
                );
                let numbers = element.components.iter().map(|component| match component.read(bytes) {
                    Number::Integer(value) => number(value),
                    Number::Float(value) => value.into(),
                });
                match &Vec::from_iter(numbers)[..] {
                    [only] => only.clone(),
                    all => Value::Array(all.into()),
                }
            }
        })
    }

    /// The keys for a size, in the pointer's own type where that fits.
    fn count(&self, param: &KernelParam, size: usize) -> Table {
        let element = if let CType::Pointer(to) = &param.ty { Element::of(&to.ty, self.target).ok() } else { None };
        match element.filter(|element| size.is_multiple_of(element.size)) {
            Some(element) => Table::from_iter([("count".into(), number((size / element.size) as u64))]),
            None => Table::from_iter([("count".into(), number(size as u64)), ("type".into(), "uchar".into())]),
        }
    }

    fn memory(&mut self, param: &KernelParam, object: Object) -> Result<Table> {
        let before = self.trace.contents_before(self.index, object)?;
        let after = self.trace.contents_after(self.index, object)?;
        let is_written = self.step.effects.iter().any(|patch| after.overlap(patch).is_some());
        let overlaps = |other: &Object| {
            other.root == object.root && other.offset < object.whole().end && object.offset < other.whole().end
        };
        let is_shared = self.used.iter().any(|(other, written)| overlaps(other) && (is_written || *written));
        ensure!(!is_shared, "it shares its bytes with another, which a launch file cannot say; export it as C");
        self.used.push((object, is_written));

        let mut table = match object.image {
            None => self.count(param, object.size),
            Some(layout) => {
                let names = image::format_names(layout.format)
                    .context("a launch file cannot name its format; export it as C")?;
                let axes = layout.size.into_iter().take(layout.axes());
                let size = Value::Array(axes.map(|size| number(size as u64)).collect());
                Table::from_iter([("size".into(), size), ("format".into(), Vec::from(names).into())])
            }
        };
        let bytes = |contents: Contents| image::tighten(object.image, &contents.bytes);
        // The name comes from the trace, and must not lead to another folder.
        let name = param.name.replace(|character: char| !character.is_alphanumeric(), "_");
        // An expectation fails on bytes that nothing wrote. Giving them a value hides no finding if there was none.
        let leaves_gaps = is_written && after.undefined.iter().any(|&bits| bits != 0);
        let reads_gaps = uses_undefined_bits(self.trace, self.step);
        if before.undefined.iter().any(|&bits| bits != u8::MAX) || (leaves_gaps && !reads_gaps) {
            let unwritten = unwritten_ranges(&image::tighten(object.image, &before.undefined));
            table.extend((reads_gaps && !unwritten.is_empty()).then(|| ("unwritten".into(), unwritten.into())));
            table.insert("file".into(), self.beside(&format!("{name}.bin"), bytes(before))?);
        }
        if is_written {
            let file = self.beside(&format!("{name}.expected.bin"), bytes(after))?;
            table.insert("expect".into(), Table::from_iter([("file".into(), file)]).into());
        }
        Ok(table)
    }
}
