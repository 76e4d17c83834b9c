//! The reports of a run, which must never be those of an earlier run.

use crate::options::Reporting;
use crate::outputs;
use crate::project::{Project, ProjectChoice};
use crate::saved_sources::SavedSources;
use anyhow::Result;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use wavegrind_files::{Draft, Output, Plan};
use wavegrind_report::coverage::lcov;
use wavegrind_report::{Report, json, junit, markdown, sarif};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Json,
    Sarif,
    Junit,
    Markdown,
    Lcov,
}

impl Format {
    const ALL: [Self; 5] = [Self::Json, Self::Sarif, Self::Junit, Self::Markdown, Self::Lcov];

    fn option(self) -> &'static str {
        match self {
            Self::Json => "--report",
            Self::Sarif => "--sarif",
            Self::Junit => "--junit",
            Self::Markdown => "--markdown",
            Self::Lcov => "--coverage",
        }
    }

    fn path(self, options: &Reporting) -> Option<&PathBuf> {
        match self {
            Self::Json => options.report.as_ref(),
            Self::Sarif => options.sarif.as_ref(),
            Self::Junit => options.junit.as_ref(),
            Self::Markdown => options.markdown.as_ref(),
            Self::Lcov => options.coverage.as_ref(),
        }
    }

    fn text(self, report: &Report, sources: &SavedSources) -> Result<String> {
        Ok(match self {
            Self::Json => json::write(report)?,
            Self::Sarif => sarif::write(report)?,
            Self::Junit => junit::write(report)?,
            Self::Markdown => markdown::write(report),
            Self::Lcov => lcov::write(&report.coverage, |name, text| sources.save(name, text))?,
        })
    }

    fn is_format_of(self, head: &str) -> bool {
        match self {
            Self::Json => json::is_report(head),
            Self::Sarif => sarif::is_report(head),
            Self::Junit => junit::is_report(head),
            Self::Markdown => markdown::is_report(head),
            Self::Lcov => lcov::is_report(head),
        }
    }
}

#[derive(Default)]
pub struct ReportFiles {
    outputs: Vec<(Format, Output)>,
    /// The JSON report is begun at once. If the tool is killed, its draft tells `merge` that the old one is stale.
    json_draft: Option<Draft>,
    /// The folder of `--save-sources`.
    pub sources: Option<SavedSources>,
}

impl ReportFiles {
    /// The command line's files, or else the project's. Those that could be claimed stay so if another cannot.
    pub fn claim(&mut self, plan: &Plan, options: &Reporting, project: &Project) -> Result<()> {
        let mut refusal = None;
        for format in Format::ALL {
            let claimed = match (format.path(options), format.path(&project.reporting), &project.file) {
                (Some(path), ..) => plan.output(format.option(), path),
                (None, Some(path), Some(file)) => plan.output_named_in(file, format.option(), path),
                _ => continue,
            };
            match claimed.and_then(outputs::not_over_a_trace) {
                Ok(output) => self.outputs.push((format, output)),
                Err(error) => refusal = refusal.or(Some(error)),
            }
        }
        refusal.map_or(Ok(()), Err)?;
        self.sources = match (&options.save_sources, &project.reporting.save_sources) {
            (Some(folder), _) => Some(SavedSources::claim(plan, folder, None)?),
            (None, Some(folder)) => Some(SavedSources::claim(plan, folder, project.file.as_deref())?),
            (None, None) => None,
        };
        let json = self.outputs.iter().find(|(format, output)| *format == Format::Json && !output.is_stream());
        self.json_draft = json.map(|(_, output)| output.draft()).transpose()?;
        Ok(())
    }

    pub fn wants_lines(&self) -> bool {
        self.outputs.iter().any(|(format, _)| *format == Format::Lcov)
    }

    /// Where there is no JSON report yet, writes one that fails. Otherwise, if the tool is killed, a pattern such as
    /// `shard-*.json` would just match one file fewer.
    pub fn begin(&mut self) -> Result<()> {
        let Some(draft) = self.json_draft.take_if(|draft| !draft.output().exists()) else { return Ok(()) };
        let output = draft.output().clone();
        drop(draft);
        let failures = vec!["the run has not ended, or wavegrind was killed".into()];
        output.write(json::write(&Report { failures, ..Report::default() })?)?;
        self.json_draft = Some(output.draft()?);
        Ok(())
    }

    /// Writes each file that has not been written yet. One file's failure does not cost the others.
    pub fn write(&mut self, report: &Report) -> Result<()> {
        let outputs = std::mem::take(&mut self.outputs);
        let written = Vec::from_iter(outputs.iter().map(|(format, output)| self.write_one(*format, output, report)));
        written.into_iter().collect()
    }

    fn write_one(&mut self, format: Format, output: &Output, report: &Report) -> Result<()> {
        // Coverage is of no use without its sources, so those are saved in any case.
        let beside = if output.is_stream() { Path::new("wavegrind") } else { output.name() };
        let beside = SavedSources::at(beside.with_added_extension("sources"));
        let text = format.text(report, self.sources.as_ref().unwrap_or(&beside))?;
        let Some(mut draft) = self.json_draft.take_if(|_| format == Format::Json) else { return output.write(text) };
        // The program may have emptied the folder, as `make clean` does.
        if draft.path().is_some_and(Path::exists) && draft.write_all(text.as_bytes()).is_ok() {
            return draft.finish();
        }
        let written = output.write(text);
        if written.is_err() {
            draft.leave_as_mark();
        }
        written
    }

    /// For a run that did not take place, and whose command line may be mistaken: it replaces only older reports.
    pub fn spare_other_files(&mut self) {
        self.outputs.retain(|(format, output)| {
            let head = output.old_head();
            head.is_empty() || format.is_format_of(&String::from_utf8_lossy(&head))
        });
    }

    /// Reports an error in place of the run, in the files that have not been written.
    pub fn supersede(&mut self, failure: &Report) {
        self.spare_other_files();
        // The error itself is what the user must hear of.
        let _ = self.write(failure);
    }

    /// The files of a run whose command line could not be parsed, as far as they can be made out.
    pub fn of_mistyped(arguments: &[OsString]) -> Self {
        let mut files = Self::default();
        let Some((command, arguments)) = arguments.split_first() else { return files };
        if !["run", "launch", "replay"].iter().any(|name| command == name) {
            return files;
        }
        let options = Vec::from_iter(arguments.iter().map_while(|word| word.to_str().filter(|&word| word != "--")));
        let words = Vec::from_iter(options.into_iter().flat_map(|word| word.splitn(2, '=')));
        let value = |option: &str| words.windows(2).find(|pair| pair[0] == option).map(|pair| PathBuf::from(pair[1]));
        let project = ProjectChoice::new(value("--config"), words.contains(&"--no-config")).reports_only();
        let [report, sarif, junit, markdown, coverage] = Format::ALL.map(|format| value(format.option()));
        // What cannot be claimed is not written, and the usage error is what the user must hear of.
        let options = Reporting { report, sarif, junit, markdown, coverage, ..Reporting::default() };
        let _ = files.claim(&Plan::default(), &options, &project);
        // A word that was only taken for a file's name must not become a file.
        files.outputs.retain(|(_, output)| output.exists());
        files
    }
}
