//! From the `[args]` table to a kernel's arguments.

use crate::buffer::{Buffer, byte_size};
use crate::content::Content;
use crate::data::Format;
use crate::device::Device;
use crate::element::{Element, Number};
use crate::image;
use crate::output::Output;
use crate::saves::Saves;
use anyhow::{Error, Result, bail, ensure};
use serde::de::DeserializeOwned;
use std::fmt::Display;
use std::ops::Range;
use std::path::PathBuf;
use toml::{Table, Value};
use wavegrind_command::Argument;
use wavegrind_files::document::{Document, List, from_value};
use wavegrind_findings::unknown_name;
use wavegrind_image::{ImageKind, ImageLayout};
use wavegrind_ir::{CType, Kernel, KernelParam, Space, Target};

const SIZE_KEYS: [&str; 2] = ["count", "type"];
const IMAGE_KEYS: [&str; 2] = ["size", "format"];
pub const UNWRITTEN_KEY: &str = "unwritten";
const OUTPUT_KEYS: [&str; 5] = ["print", "save", "expect", "tolerance", "relative-tolerance"];

/// The arguments in the parameters' order, and the buffers among them.
pub fn bind(
    document: &Document,
    args: &Table,
    saves: &Saves,
    kernel: &Kernel,
    device: &Device,
) -> Result<(Vec<Argument>, Vec<Output>)> {
    let names = || kernel.params.iter().map(|param| param.name.as_str());
    if let Some(stray) = args.keys().find(|&key| !names().any(|name| name == key)) {
        return Err(document.error_at(&["args", stray], unknown_name("parameter", stray, names())));
    }
    let mut arguments = Vec::new();
    let mut outputs = Vec::new();
    for param in &kernel.params {
        let Some(value) = args.get(&param.name) else {
            let cause = format!("[args] has no value for `{}`, of type `{}`", param.name, param.ty);
            return Err(document.error_at(&["args"], cause));
        };
        let given = Given { document, saves, param, value, target: device.profile().target() };
        let mut keep = |output: Output| {
            let memory = output.memory;
            outputs.push(output);
            Argument::Memory { memory, offset: 0 }
        };
        arguments.push(match &param.ty {
            CType::Pointer(to) if to.space == Space::Local => given.local(&to.ty)?,
            CType::Pointer(_) if value.as_str() == Some("null") => Argument::Null,
            CType::Pointer(to) => keep(given.buffer(&to.ty, device)?),
            CType::Image(kind, _) => keep(given.image(*kind, device)?),
            _ => given.by_value().map_err(|cause| given.error("", cause))?,
        });
    }
    Ok((arguments, outputs))
}

/// What the file gives for one parameter.
struct Given<'a> {
    document: &'a Document,
    saves: &'a Saves,
    param: &'a KernelParam,
    value: &'a Value,
    target: Target,
}

impl Given<'_> {
    /// On the line of one of its keys or, with an empty key, on its own.
    fn error(&self, key: &str, cause: impl Display) -> Error {
        let name = &self.param.name;
        self.document.error_at(&["args", name, key], format!("argument `{name}`: {cause:#}"))
    }

    /// Reads a key, if it is there, and works on its value.
    fn with<T: DeserializeOwned, U>(&self, key: &str, work: impl FnOnce(T) -> Result<U>) -> Result<Option<U>> {
        let result = self.value.get(key).map(|value| work(from_value(value)?));
        result.transpose().map_err(|cause| self.error(key, cause))
    }

    fn required<T>(&self, key: &str, value: Option<T>) -> Result<T> {
        value.ok_or_else(|| self.error("", format!("the key `{key}` is missing")))
    }

    fn table(&self, known: &[&str]) -> Result<&Table> {
        let Some(table) = self.value.as_table() else {
            return Err(self.error("", format!("`{}` needs a table with `{}`", self.param.ty, known[0])));
        };
        match table.keys().find(|key| !known.contains(&key.as_str())) {
            Some(stray) => Err(self.error(stray, unknown_name("key", stray, known.iter().copied()))),
            None => Ok(table),
        }
    }

    fn element(&self, pointee: &CType) -> Result<Element> {
        let named = self.with("type", |name: String| Element::named(&name, self.target))?;
        named.map_or_else(|| Element::of(pointee, self.target).map_err(|cause| self.error("", cause)), Ok)
    }

    fn buffer_of<'b>(&'b self, element: &'b Element, count: Option<usize>) -> Buffer<'b> {
        Buffer { name: &self.param.name, element, count }
    }

    fn by_value(&self) -> Result<Argument> {
        if let (CType::Sampler, Some(names)) = (&self.param.ty, self.value.as_str()) {
            return image::sampler(names).map(Argument::Sampler);
        }
        let element = Element::of(&self.param.ty, self.target)?;
        let given = Number::parse_all(self.value)?.len();
        let needed = element.components.len();
        if self.value.is_array() && given != needed {
            bail!("{given} numbers are given, but `{element}` takes {needed}");
        }
        Content::Fill(self.value.clone()).bytes(self.buffer_of(&element, Some(1)), self.document).map(Argument::Bytes)
    }

    fn local(&self, pointee: &CType) -> Result<Argument> {
        self.table(&SIZE_KEYS)?;
        let element = self.element(pointee)?;
        let size = self.with("count", |count| byte_size(&element, count))?;
        Ok(Argument::Local(self.required("count", size)? as u64))
    }

    fn buffer(&self, pointee: &CType, device: &Device) -> Result<Output> {
        let table = self.table(&[&SIZE_KEYS[..], &Content::KEYS, &[UNWRITTEN_KEY], &OUTPUT_KEYS].concat())?;
        self.memory(table, self.element(pointee)?, self.with("count", Ok)?, None, device)
    }

    fn image(&self, kind: ImageKind, device: &Device) -> Result<Output> {
        let table = self.table(&[&IMAGE_KEYS[..], &Content::KEYS, &[UNWRITTEN_KEY], &OUTPUT_KEYS].concat())?;
        let (format, texel) = self.required("format", self.with("format", image::format)?)?;
        let layout = self.required("size", self.with("size", |List(size)| image::layout(kind, format, &size))?)?;
        self.memory(table, Element::of(&texel, self.target)?, Some(layout.size.iter().product()), Some(layout), device)
    }

    fn initial_bytes(&self, table: &Table, element: &Element, count: Option<usize>) -> Result<Option<Vec<u8>>> {
        let mut content = table.clone();
        content.retain(|key, _| Content::KEYS.contains(&key));
        let Some(key) = content.keys().next().cloned() else { return Ok(None) };
        let bytes = Content::parse(&content.into())
            .and_then(|content| content.bytes(self.buffer_of(element, count), self.document));
        bytes.map(Some).map_err(|cause| self.error(&key, cause))
    }

    fn memory(
        &self,
        table: &Table,
        element: Element,
        count: Option<usize>,
        image: Option<ImageLayout>,
        device: &Device,
    ) -> Result<Output> {
        let initial = self.initial_bytes(table, &element, count)?;
        let count = self.required("count", count.or(initial.as_ref().map(|bytes| bytes.len() / element.size)))?;
        let size = byte_size(&element, count).map_err(|cause| self.error("count", cause))?;
        let memory = match (self.with(UNWRITTEN_KEY, |gaps| written_between(gaps, size))?, &initial) {
            (Some(written), Some(bytes)) => device.allocate_in_part(bytes, written, image),
            _ => device.allocate(size, initial.as_deref(), image),
        };
        let memory = memory.map_err(|cause| self.error("count", cause))?;

        let expected = |value| Content::parse(&value)?.bytes(self.buffer_of(&element, Some(count)), self.document);
        let destination = |path: PathBuf| {
            let format = Format::to_save(&path)?;
            format.check_holds(&element)?;
            Ok((self.saves[&self.param.name].clone(), format))
        };
        let tolerance = |limit: f64| if limit >= 0.0 { Ok(limit) } else { bail!("a tolerance must be 0 or more") };
        Ok(Output {
            name: self.param.name.clone(),
            memory,
            count,
            print: self.with("print", Ok)?.unwrap_or(false),
            save: self.with("save", destination)?,
            expected: self.with("expect", expected)?,
            tolerance: self.with("tolerance", tolerance)?.unwrap_or(0.0),
            relative_tolerance: self.with("relative-tolerance", tolerance)?.unwrap_or(0.0),
            element,
        })
    }
}

/// The parts of a buffer of this size that lie outside its gaps.
fn written_between(mut gaps: Vec<[usize; 2]>, size: usize) -> Result<Vec<Range<usize>>> {
    gaps.sort();
    let mut written = Vec::new();
    let mut next = 0;
    for [start, end] in gaps.into_iter().chain([[size, size]]) {
        ensure!(start <= end && end <= size, "bytes {start}..{end} are not within the buffer's {size}");
        written.extend((next < start).then_some(next..start));
        next = next.max(end);
    }
    Ok(written)
}
