use super::rows::{self, Column, Rows, coordinates, or_blank};
use super::selection::Selection;
use super::{Common, Opened};
use anyhow::{Context, Result, ensure};
use serde::Serialize;
use std::ops::Range;
use wavegrind_launch_file::element::Element;
use wavegrind_replay::history::{self, Change, Deed, Event};
use wavegrind_trace::Contents;

/// Everything that touched an element, with its values: the host, transfers and work-items
///
/// With --command it ends at that command, and a name means that launch's argument.
#[derive(clap::Args)]
#[command(mut_arg("buffer", |buffer| buffer.required(true).help("A buffer's or an image's number, or an argument's name")))]
pub struct History {
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    selection: Selection,
}

/// A history is for looking at, and every event shows all its bytes.
const MAX_BYTES: usize = 4096;

const COLUMNS: &[Column] = &[("command", 7), ("call", -26), ("by", -28), ("op", -10), ("offset", 8), ("value", -1)];

#[derive(Serialize)]
struct Row<'a> {
    command: usize,
    call: &'a str,
    op: &'static str,
    offset: i64,
    size: usize,
    before: Option<String>,
    after: Option<String>,
    previous: String,
    value: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    kernel: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    work_item: Option<[u64; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
}

impl History {
    pub fn print(&self, opened: &Opened) -> Result<()> {
        let name = self.selection.buffer.as_ref().context("--buffer is needed")?;
        let buffer = opened.catalog().required_buffer(name, opened.command)?;
        let element = self.selection.element(Some(&buffer))?;
        let size = buffer.object.size;
        let range = self.selection.bytes(element.as_ref())?.unwrap_or(0..size as i64);
        ensure!(range.start >= 0 && range.end as usize <= size, "bytes {range:?} are not among the buffer's {size}");
        let range = whole_elements(range.start as usize..range.end as usize, element.as_ref(), size);
        ensure!(range.len() <= MAX_BYTES, "choose at most {MAX_BYTES} bytes, with --element or --range");

        let progress = rows::progress();
        let mut rows = Rows::new(opened.json, COLUMNS, &progress);
        let last = opened.command.unwrap_or(usize::MAX);
        let start = range.start as i64;
        let show = |share| rows::show_share(&progress, share);
        history::visit(&mut opened.replayer(), (&buffer, range), last, &show, &mut |event| {
            Ok(rows.add(&Row::new(&event, start, element.as_ref()), Row::cells)?)
        })?;
        Ok(rows.finish("nothing ever touched these bytes")?)
    }
}

/// One byte stands for the element that it lies in.
fn whole_elements(range: Range<usize>, element: Option<&Element>, size: usize) -> Range<usize> {
    let Some(each) = element.map(|element| element.size).filter(|_| range.len() == 1) else { return range };
    let start = range.start - range.start % each;
    start..size.min(start + each)
}

/// As elements if the bytes are whole ones, and else in hexadecimal.
fn show(bytes: &[u8], offset: i64, element: Option<&Element>) -> String {
    match element.filter(|element| bytes.len().is_multiple_of(element.size) && offset % element.size as i64 == 0) {
        Some(element) => Vec::from_iter(bytes.chunks(element.size).map(|bytes| element.show(bytes))).join(", "),
        None => format!("bytes {}", hex::encode(bytes)),
    }
}

/// `None` for bytes that nothing has written.
fn defined(contents: &Contents) -> Option<&[u8]> {
    contents.undefined.iter().any(|&bits| bits != u8::MAX).then_some(&contents.bytes)
}

impl<'a> Row<'a> {
    fn new(Event { command, step, deed }: &'a Event, start: i64, element: Option<&Element>) -> Self {
        let access = if let Deed::Access(access) = deed { Some(access) } else { None };
        let (op, size, before, after) = match deed {
            Deed::HostWrite(Change { before, after }) => {
                ("host-write", after.bytes.len(), defined(before), defined(after))
            }
            Deed::Write(Change { before, after }) => ("write", after.bytes.len(), defined(before), defined(after)),
            Deed::Read(contents) => ("read", contents.bytes.len(), defined(contents), defined(contents)),
            Deed::Access(access) => {
                let values = access.values.as_ref().map(|values| (&values.before[..], &values.after[..]));
                (access.op.name(), access.size as usize, values.unzip().0, values.unzip().1)
            }
        };
        let offset = access.map_or(start, |access| access.filtered_offset);
        let shown = |bytes: Option<&[u8]>| bytes.map_or("undefined".into(), |bytes| show(bytes, offset, element));
        Self {
            command: *command,
            call: &step.call,
            op,
            offset,
            size,
            before: before.map(hex::encode),
            after: after.map(hex::encode),
            previous: shown(before),
            value: shown(after),
            kernel: access.and(step.launch()).map(|launch| &*launch.kernel),
            work_item: access.map(|access| access.work_item),
            line: access.and_then(|access| Some(access.location?.line)),
        }
    }

    fn cells(&self) -> Vec<String> {
        let by = match (self.kernel.zip(self.work_item), self.op) {
            (Some((kernel, id)), _) => format!("{kernel}:{}, work-item {}", or_blank(self.line), coordinates(id)),
            (None, "host-write") => "the host, before this call".into(),
            _ => "the command".into(),
        };
        let previous = (!matches!(self.op, "load" | "read")).then(|| format!("{} -> ", self.previous));
        let value = or_blank(previous) + &self.value;
        vec![self.command.to_string(), self.call.into(), by, self.op.into(), self.offset.to_string(), value]
    }
}
