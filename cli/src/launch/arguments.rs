//! From the `[args]` table to a kernel's arguments.

use super::content::{Content, byte_size};
use super::element::{Element, Number};
use super::npy;
use super::output::Output;
use crate::document::{Document, explain};
use anyhow::{Error, Result, anyhow, bail};
use serde::de::DeserializeOwned;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use toml::{Table, Value};
use wavegrind_engine::{Argument, Region};
use wavegrind_findings::unknown_name;
use wavegrind_ir::{CType, Kernel, KernelParam, Space, Target};
use wavegrind_memory::Storage;

const SIZE_KEYS: [&str; 2] = ["count", "type"];
const OUTPUT_KEYS: [&str; 5] = ["print", "save", "expect", "tolerance", "relative-tolerance"];

/// The arguments in the parameters' order, and the buffers among them.
pub fn bind(
    document: &Document,
    args: &Table,
    kernel: &Kernel,
    target: Target,
    allocate: &mut dyn FnMut(usize, bool) -> Result<Storage>,
) -> Result<(Vec<Argument>, Vec<Output>)> {
    let names = || kernel.params.iter().map(|param| param.name.as_str());
    if let Some(stray) = args.keys().find(|&key| !names().any(|name| name == key)) {
        return Err(document.error_at(&["args", stray], unknown_name("parameter", stray, names())));
    }
    let (mut arguments, mut outputs) = (Vec::new(), Vec::new());
    for param in &kernel.params {
        let Some(value) = args.get(&param.name) else {
            let cause = format!("[args] has no value for `{}`, of type `{}`", param.name, param.ty);
            return Err(document.error_at(&["args"], cause));
        };
        let given = Given { document, param, value, target };
        arguments.push(match &param.ty {
            CType::Pointer(to) if to.space == Space::Local => given.local(&to.ty)?,
            CType::Pointer(_) if value.as_str() == Some("null") => Argument::Null,
            CType::Pointer(to) => {
                let output = given.buffer(&to.ty, allocate)?;
                let region = Region::whole(output.storage.clone());
                outputs.push(output);
                Argument::Buffer(region, 0)
            }
            _ => Argument::Bytes(given.by_value().map_err(|cause| given.error("", cause))?),
        });
    }
    Ok((arguments, outputs))
}

/// What the file gives for one parameter.
struct Given<'a> {
    document: &'a Document,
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
        let parse = |value: &Value| value.clone().try_into().map_err(|error| anyhow!(explain(&error)));
        let result = self.value.get(key).map(|value| work(parse(value)?));
        result.transpose().map_err(|cause| self.error(key, cause))
    }

    fn table(&self, known: &[&str]) -> Result<&Table> {
        let Some(table) = self.value.as_table() else {
            return Err(self.error("", format!("`{}` needs a table, such as {{ count = 64 }}", self.param.ty)));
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

    /// The size in bytes that `count` gives.
    fn size(&self, element: &Element) -> Result<usize> {
        let size = self.with("count", |count| byte_size(element, count))?;
        size.ok_or_else(|| self.error("", "the key `count` is missing"))
    }

    fn by_value(&self) -> Result<Vec<u8>> {
        let element = Element::of(&self.param.ty, self.target)?;
        let (given, needed) = (Number::parse_all(self.value)?.len(), element.components.len());
        if self.value.is_array() && given != needed {
            bail!("{given} numbers are given, but `{element}` takes {needed}");
        }
        Content::Fill(self.value.clone()).bytes(&element, Some(1), self.document)
    }

    fn local(&self, pointee: &CType) -> Result<Argument> {
        self.table(&SIZE_KEYS)?;
        Ok(Argument::Local(self.size(&self.element(pointee)?)? as u64))
    }

    fn initial_bytes(&self, element: &Element) -> Result<Option<Vec<u8>>> {
        let mut content = self.table(&[&SIZE_KEYS[..], &Content::KEYS, &OUTPUT_KEYS].concat())?.clone();
        content.retain(|key, _| Content::KEYS.contains(&key));
        let Some(key) = content.keys().next().cloned() else { return Ok(None) };
        let count = self.with("count", Ok)?;
        let bytes = Content::parse(&content.into()).and_then(|content| content.bytes(element, count, self.document));
        bytes.map(Some).map_err(|cause| self.error(&key, cause))
    }

    fn buffer(&self, pointee: &CType, allocate: &mut dyn FnMut(usize, bool) -> Result<Storage>) -> Result<Output> {
        let element = self.element(pointee)?;
        let initial = self.initial_bytes(&element)?;
        let size = initial.as_ref().map_or_else(|| self.size(&element), |bytes| Ok(bytes.len()))?;
        let storage = allocate(size, initial.is_none()).map_err(|cause| self.error("count", cause))?;
        if let Some(bytes) = initial {
            storage.write(0, &bytes);
        }

        let expected = |value| Content::parse(&value)?.bytes(&element, Some(size / element.size), self.document);
        let destination = |path: PathBuf| {
            npy::is_named(&path).then(|| npy::descriptor(&element)).transpose()?;
            Ok(self.document.resolve(&path))
        };
        let tolerance = |limit: f64| if limit >= 0.0 { Ok(limit) } else { bail!("a tolerance must be 0 or more") };
        Ok(Output {
            name: self.param.name.clone(),
            storage: Arc::new(storage),
            print: self.with("print", Ok)?.unwrap_or(false),
            save: self.with("save", destination)?,
            expected: self.with("expect", expected)?,
            tolerance: self.with("tolerance", tolerance)?.unwrap_or(0.0),
            relative_tolerance: self.with("relative-tolerance", tolerance)?.unwrap_or(0.0),
            element,
        })
    }
}
