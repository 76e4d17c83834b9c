use super::picture::Picture;
use super::{Common, Opened, selection};
use crate::progress::Progress;
use crate::{outputs, terminal};
use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use wavegrind_files::{Output, Plan};
use wavegrind_ir::Target;
use wavegrind_launch_file::element::Element;
use wavegrind_launch_file::image::tighten;
use wavegrind_launch_file::npy;
use wavegrind_replay::{Name, export};

/// Write a buffer, the timeline, a launch file, or a C program that repeats one command
#[derive(clap::Args)]
#[command(mut_arg("json", |json| json.hide(true)))]
pub struct Export {
    #[command(flatten)]
    pub common: Common,
    /// The file to write [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What to write [default: by the file's extension; else raw for a buffer, c for a command, and perfetto for neither]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// A buffer's or an image's number, or an argument's name. It is taken after --command, or at the end
    #[arg(long, value_name = "N|NAME")]
    buffer: Option<Name>,
    /// Take the buffer as the command finds it
    #[arg(long, requires_all = ["buffer", "command"])]
    before: bool,
    /// The elements' type, such as `float4` [default: the kernel argument's]
    #[arg(long = "type", value_name = "TYPE", requires = "buffer")]
    type_name: Option<String>,
    #[command(flatten)]
    picture: Picture,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    /// A buffer's bytes
    Raw,
    /// A buffer as a NumPy array (.npy)
    Npy,
    /// A buffer or an image as a picture (.png)
    Png,
    /// The timeline, for ui.perfetto.dev (.json)
    Perfetto,
    /// A launch as a file for `wavegrind launch`, with its source and data beside it (.toml)
    Launch,
    /// A command as a stand-alone program (.c)
    C,
}

impl Export {
    fn format(&self) -> Format {
        let extension =
            self.output.as_deref().and_then(Path::extension).map(|extension| extension.to_ascii_lowercase());
        self.format.unwrap_or(match extension.as_deref().and_then(|extension| extension.to_str()) {
            Some("npy") => Format::Npy,
            Some("png") => Format::Png,
            Some("json") => Format::Perfetto,
            Some("toml") => Format::Launch,
            Some("c") => Format::C,
            _ if self.buffer.is_some() => Format::Raw,
            _ if self.common.command.is_some() => Format::C,
            _ => Format::Perfetto,
        })
    }

    pub fn write(&self, opened: &Opened) -> Result<()> {
        let format = self.format();
        let is_of_buffer = matches!(format, Format::Raw | Format::Npy | Format::Png);
        ensure!(is_of_buffer || self.buffer.is_none(), "a buffer is exported as raw, npy or png");
        let command = || opened.command.context("this export needs --command");
        let plan = Plan::default();
        plan.input("the trace itself", &self.common.trace)?;
        let output = outputs::claim(&plan, "--output", self.output.as_deref())?;
        let progress = Progress::new("exporting", opened.trace.len() as u64);
        let bytes = match (format, &self.buffer) {
            (Format::Perfetto, _) => {
                let reach = |done| progress.reach(done as u64);
                return deliver(output, |out| Ok(export::timeline(&opened.trace, BufWriter::new(out), reach)?));
            }
            (Format::Launch, _) => {
                let output = output.filter(|output| !output.is_stream());
                let output = output.context("a launch file has data beside it, so it needs --output FILE")?;
                let files = wavegrind_launch_file::export(&mut opened.catalog(), command()?, &plan, output)?;
                return files.iter().try_for_each(|(output, bytes)| output.write(bytes));
            }
            (Format::C, _) => export::c_program(&mut opened.catalog(), command()?)?.into_bytes(),
            (_, None) => bail!("this export needs --buffer"),
            (_, Some(_)) if self.output.is_none() && io::stdout().is_terminal() => bail!("name a file with --output"),
            (_, Some(name)) => self.buffer(opened, name, format, &progress)?,
        };
        drop(progress);
        deliver(output, |out| Ok(out.write_all(&bytes).and_then(|()| out.flush())?))
    }

    fn buffer(&self, opened: &Opened, name: &Name, format: Format, progress: &Progress) -> Result<Vec<u8>> {
        let trace = &opened.trace;
        let buffer = opened.catalog().required_buffer(name, opened.command)?;
        let last = || trace.lineage(buffer.process, 0..trace.len()).last().context("the trace has no commands");
        let index = opened.command.map_or_else(last, Ok)?;
        ensure!(index >= buffer.made_by, "command {} makes buffer {}", buffer.made_by, buffer.memory.0);
        let contents = if self.before {
            trace.contents_before(index, buffer.object)
        } else {
            trace.contents_after(index, buffer.object)
        }?;
        let say = |message: String| progress.aside(|| terminal::say(message));
        match contents.undefined.iter().filter(|&&bits| bits == u8::MAX).count() {
            0 => {}
            count => say(format!("note: {count} of the {} bytes were never written", contents.bytes.len())),
        }
        let element = match selection::element(self.type_name.as_deref(), Some(&buffer))? {
            Some(element) => element,
            None => Element::named("uchar", Target::default())?,
        };
        match (format, buffer.object.image.filter(|_| self.type_name.is_none())) {
            (Format::Npy, image) => npy::write(&tighten(image, &contents.bytes), &element),
            (Format::Png, Some(layout)) => self.picture.of_image(layout, &contents.bytes, say),
            (Format::Png, None) => self.picture.of_buffer(&element, &contents.bytes, say),
            _ => Ok(contents.bytes),
        }
    }
}

/// Writes to the file, or with none to stdout.
fn deliver(output: Option<Output>, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let Some(output) = output else { return write(&mut io::stdout()) };
    let mut draft = output.draft()?;
    write(&mut draft).with_context(|| format!("cannot write {}", output.name().display()))?;
    draft.finish()
}
