use super::rows::{self, Column, Rows, coordinates, or_blank};
use super::selection::{self, Selection};
use super::{Common, Opened};
use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;
use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use wavegrind_replay::Name;
use wavegrind_replay::accesses::{self, Access, Filter, Memory};
use wavegrind_trace::Space;
use wavegrind_trace::access::Op;

/// List what each work-item loads and stores in global, local and constant memory and in images
#[derive(clap::Args)]
pub struct Accesses {
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    selection: Selection,
    /// A global id
    #[arg(long, value_name = "X[,Y,Z]", value_parser = selection::id)]
    work_item: Option<[u64; 3]>,
    /// A work-group's id
    #[arg(long, value_name = "X[,Y,Z]", value_parser = selection::id)]
    group: Option<[u64; 3]>,
    /// A line of the kernel's source
    #[arg(long, value_name = "N")]
    line: Option<u32>,
    /// Only this kind of access
    #[arg(long, value_parser = named(Op::ALL, Op::name))]
    op: Option<Op>,
    /// Only those to this kind of memory
    #[arg(long, value_parser = named([Space::Global, Space::Local, Space::Constant, Space::Image], Space::name))]
    space: Option<Space>,
    /// Only those that leave their buffer, array or image
    #[arg(long)]
    faulty: bool,
    /// Show the bytes that each finds and leaves; this runs the launch again
    #[arg(long)]
    values: bool,
}

fn named<T: Copy + Send + Sync + 'static, const N: usize>(
    all: [T; N],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let find = move |text: String| all.into_iter().find(|&value| name(value) == text).ok_or("it is not known");
    PossibleValuesParser::new(all.map(name)).try_map(find)
}

const COLUMNS: &[Column] = &[
    ("command", 7),
    ("work-item", -14),
    ("line", 5),
    ("op", -6),
    ("space", -8),
    ("object", -14),
    ("offset", 10),
    ("size", 4),
    ("", -1),
];

#[derive(Serialize)]
pub struct Row<'a> {
    command: usize,
    op: &'static str,
    space: &'static str,
    offset: i64,
    size: u32,
    work_item: [u64; 3],
    line: u32,
    column: u32,
    file: &'a str,
    group: [u64; 3],
    name: &'a str,
    buffer: Option<u64>,
    argument: Option<usize>,
    faulty: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<String>,
}

impl<'a> Row<'a> {
    fn new(command: usize, access: &Access<'a>) -> Self {
        let Access { op, variable, offset, size, faulty, work_item, group, location, .. } = *access;
        Self {
            command,
            op: op.name(),
            space: variable.space.name(),
            offset,
            size,
            work_item,
            line: location.map_or(0, |at| at.line),
            column: location.map_or(0, |at| at.column),
            file: location.map_or("", |at| &at.file),
            group,
            name: &variable.name,
            buffer: variable.memory.map(|memory| memory.0),
            argument: variable.argument,
            faulty,
            before: access.values.as_ref().map(|values| hex::encode(&values.before)),
            after: access.values.as_ref().map(|values| hex::encode(&values.after)),
        }
    }

    fn cells(&self) -> Vec<String> {
        let Self { command, op, space, offset, size, line, name, .. } = self;
        let found = or_blank(self.before.as_ref().filter(|_| *op != "load").map(|before| format!("{before} -> ")));
        let remark =
            format!("{found}{}{}", or_blank(self.after.as_ref()), if self.faulty { " out of bounds" } else { "" });
        let cells: [&dyn ToString; _] =
            [command, &coordinates(self.work_item), line, op, space, name, offset, size, &remark.trim_start()];
        cells.map(ToString::to_string).into()
    }
}

impl Accesses {
    pub fn print(&self, opened: &Opened) -> Result<()> {
        let trace = &opened.trace;
        let progress = rows::progress();
        if let Some(index) = opened.command {
            let step = trace.step(index)?;
            ensure!(step.launch().is_some(), "command {index} is {}, and only launches have accesses", step.call);
        }
        let (filter, process) = self.filter(opened)?;
        let mut rows = Rows::new(opened.json, COLUMNS, &progress);
        let mut replayer = opened.replayer();
        let commands = opened.commands();
        let mut objects = HashMap::new();
        for index in commands.clone() {
            let own = trace.process_of(index)?;
            if process.is_some_and(|process| process != own) {
                continue;
            }
            let objects = match objects.entry(own) {
                Occupied(known) => known.into_mut(),
                // Only a filter by buffer needs them.
                Vacant(new) if process.is_none() => new.insert(Default::default()),
                Vacant(new) => new.insert(trace.objects_before(index)?),
            };
            let show =
                |share| rows::show_share(&progress, ((index - commands.start) as f64 + share) / commands.len() as f64);
            replayer.seek(index);
            accesses::visit(&mut replayer, objects, &filter, &show, &mut |access| {
                Ok(rows.add(&Row::new(index, &access), Row::cells)?)
            })?;
            process.map_or(Ok(()), |_| objects.follow(&trace.step(index)?))?;
        }
        Ok(rows.finish("no access fits")?)
    }

    /// With the process that it is confined to.
    fn filter(&self, opened: &Opened) -> Result<(Filter, Option<usize>)> {
        let mut catalog = opened.catalog();
        let near = opened.command;
        let (buffer, memory, process) = match &self.selection.buffer {
            Some(name @ Name::Id(_)) => {
                let buffer = catalog.required_buffer(name, near)?;
                (Some(buffer.clone()), Some(Memory::Object(buffer.object)), Some(buffer.process))
            }
            Some(name @ Name::Variable(text)) => (catalog.buffer(name, near)?, Some(Memory::Named(text.clone())), None),
            None => (None, None, None),
        };
        let range = self.selection.bytes(self.selection.element(buffer.as_ref())?.as_ref())?;
        let Self { work_item, group, line, op, space, faulty: only_faulty, values: with_values, .. } = *self;
        Ok((Filter { memory, range, work_item, group, line, op, space, only_faulty, with_values }, process))
    }
}
