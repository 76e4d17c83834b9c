//! What the editor shows: the user's file where it still has the kernel's text, and else the trace's own copy.

use crate::adapter::Adapter;
use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::Path;
use std::sync::Arc;
use wavegrind_findings::text::printable;
use wavegrind_model::{Line, Listing, Program, SourceId};

/// The `sourceReference` of the list of commands. Those of kernels follow it.
const TIMELINE: usize = 1;

/// The sources that the editor has been told to ask us for.
#[derive(Default)]
pub struct Sources(Vec<Kept>);

struct Kept {
    program: Arc<Program>,
    file: usize,
    /// No other has the same.
    name: String,
}

impl Kept {
    fn listing(&self) -> &Listing {
        &self.program.listings[self.file]
    }
}

/// As an editor names a source.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    pub path: Option<String>,
    #[serde(default)]
    source_reference: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceArguments {
    source: Option<Source>,
    #[serde(default)]
    source_reference: usize,
}

pub fn file(path: &Path) -> Value {
    json!({ "name": path.file_name().map(|name| name.to_string_lossy()), "path": path.to_string_lossy() })
}

fn in_trace(name: &str, reference: usize) -> Value {
    // Editors choose a language by the path.
    json!({ "name": name, "path": name, "sourceReference": reference, "origin": "from the trace" })
}

pub fn timeline() -> Value {
    in_trace("timeline.txt", TIMELINE)
}

impl Sources {
    fn keep(&mut self, program: &Arc<Program>, file: usize) -> Value {
        let id = program.listings[file].id;
        let index = self.0.iter().position(|kept| kept.listing().id == id).unwrap_or_else(|| {
            let own = Path::new(program.listing_name(file)).file_name().unwrap_or_default().to_string_lossy();
            let name = format!("trace-{}-{own}", self.0.len() + 1);
            self.0.push(Kept { program: program.clone(), file, name });
            self.0.len() - 1
        });
        in_trace(&self.0[index].name, TIMELINE + 1 + index)
    }

    fn get(&self, reference: usize) -> Option<&Kept> {
        self.0.get(reference.checked_sub(TIMELINE + 1)?)
    }

    /// Which of the trace's own it is, if any. Some editors give only a path of their making, which ends with ours.
    pub fn identify(&self, source: &Source) -> Option<SourceId> {
        let by_path = || {
            self.0
                .iter()
                .find(|kept| source.path.as_ref().is_some_and(|path| path.rsplit('/').next() == Some(&kept.name)))
        };
        self.get(source.source_reference).or_else(by_path).map(|kept| kept.listing().id)
    }
}

impl Adapter<'_> {
    /// The `source`, `line` and `column` of a place in a kernel.
    pub fn place(&mut self, program: &Arc<Program>, at: Line) -> Result<Value> {
        let listing = &program.listings[at.file];
        let text = listing.text(at.row);
        let before = String::from_utf8_lossy(&text[..at.column.min(text.len())]).encode_utf16().count();
        let (source, row, column) = match self.debugger()?.file_with(program, at.file, at.row) {
            Some((path, margin)) => (file(&path), program.name_of(at).1.saturating_sub(1) as usize, margin + before),
            None if listing.has_text() => (self.sources.keep(program, at.file), at.row, before),
            None => return Ok(json!({ "line": 0, "column": 0 })),
        };
        Ok(
            json!({ "source": source, "line": row as u64 + self.first_line, "column": column as u64 + self.first_column }),
        )
    }

    pub fn source(&mut self, arguments: SourceArguments) -> Result<Value> {
        let reference = arguments.source.unwrap_or_default().source_reference.max(arguments.source_reference);
        let lines = if reference == TIMELINE {
            let debugger = self.debugger()?;
            let rows =
                debugger.timeline.rows.iter().map(|row| printable(&debugger.describe_row(row)).replace('\n', " "));
            Vec::from_iter(rows.chain(["the end of the trace".into()]))
        } else {
            let listing = self.sources.get(reference).context("the trace has no such source")?.listing();
            Vec::from_iter((0..listing.row_count()).map(|row| String::from_utf8_lossy(listing.text(row)).into_owned()))
        };
        Ok(json!({ "content": lines.join("\n") + "\n" }))
    }

    /// All that have statements, so that a breakpoint can be set in one before the run has stopped there.
    pub fn loaded_sources(&mut self) -> Result<Value> {
        let mut sources = vec![timeline()];
        for program in self.debugger()?.programs()? {
            for at in program.first_statements() {
                let source = self.place(&program, at)?["source"].take();
                if !source.is_null() && !sources.contains(&source) {
                    sources.push(source);
                }
            }
        }
        Ok(json!({ "sources": sources }))
    }
}
