//! Asks a vendor's compiler for the predefined macros that a program tests.
//!
//! `#ifdef __NV_CL_C_VERSION` or `#if __OPENCL_VERSION__ >= 200` can give a device other code than the emulator ran.
//! A build's step keeps the answers as build options, so that the emulator can run the device's code too.

use crate::api::{Api, Coded, check, text};
use crate::memory::Memory;
use opencl_sys::*;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::ffi::CString;
use std::ptr::{null, null_mut};
use wavegrind_command::Recipe;
use wavegrind_machine::readable_text;

/// The name of the step's note.
pub const MACROS_NOTE: &str = "macros";

/// How much text the probe can give back.
const ANSWER_BYTES: usize = 1 << 14;

/// What one device's compiler has said so far.
#[derive(Default)]
pub struct PredefinedMacros {
    /// By the language options and the macro's name. It is empty where no option can give the definition.
    options: FxHashMap<(String, String), String>,
}

impl PredefinedMacros {
    /// The note for a build, with a `-D` or a `-U` for each. `None` if it tests none, or the compiler does not tell.
    pub(crate) fn note(
        &mut self,
        api: &Api,
        context: cl_context,
        device: cl_device_id,
        recipe: &Recipe,
    ) -> Option<(String, String)> {
        // A module's files have been preprocessed already.
        let words = recipe.sources.iter().find(|source| readable_text(source).is_some())?.options.split_whitespace();
        let language = Vec::from_iter(words.filter(|word| word.starts_with("-cl-"))).join(" ");
        let key = |name: &String| (language.clone(), name.clone());
        let names = tested_names(recipe);
        let unknown = Vec::from_iter(names.iter().filter(|name| !self.options.contains_key(&key(name))));
        if !unknown.is_empty() {
            let answer = api.run_probe(context, device, &probe_source(&unknown), &language).unwrap_or_default();
            let mut lines = answer.split_inclusive('\n');
            for name in unknown {
                self.options.insert(key(name), lines.next().and_then(|line| option(name, line)).unwrap_or_default());
            }
        }
        let options = names.iter().map(|name| self.options[&key(name)].as_str()).filter(|option| !option.is_empty());
        let options = Vec::from_iter(options).join(" ");
        (!options.is_empty()).then(|| (MACROS_NOTE.into(), options))
    }
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// The names that belong to the compiler, in a recipe's conditional directives.
fn tested_names(recipe: &Recipe) -> BTreeSet<String> {
    let headers = recipe.sources.iter().flat_map(|source| &source.headers).map(|(_, text)| text);
    let texts = recipe.sources.iter().map(|source| &source.text).chain(headers).chain(recipe.files.values());
    let is_compilers = |name: &&str| {
        let is_operator = name.starts_with("__has_") || ["__FILE__", "__LINE__"].contains(name);
        ["__", "cl_", "CL_VERSION_", "FP_FAST_FMA"].iter().any(|start| name.starts_with(start)) && !is_operator
    };
    let mut names = BTreeSet::new();
    for text in texts.map(|text| String::from_utf8_lossy(text).replace("\\\n", "")) {
        let directives = text.lines().filter_map(|line| Some(line.trim_start().strip_prefix('#')?.trim_start()));
        for condition in directives.filter(|line| line.starts_with("if") || line.starts_with("elif")) {
            names.extend(condition.split(|letter| !is_in_name(letter)).filter(is_compilers).map(String::from));
        }
    }
    names
}

/// A kernel that writes a line for each name: `=` and its definition, or nothing.
fn probe_source(names: &[&String]) -> String {
    let line = |name| format!("#ifdef {name}\n\"=\" TEXT({name})\n#endif\n\"\\n\"\n");
    let lines = String::from_iter(names.iter().map(line));
    format!(
        "#define QUOTE(x) #x\n#define TEXT(x) QUOTE(x)\nconstant char text[] =\n{lines};\n\
         kernel void probe(global char *out) {{\n\
         for (uint i = 0; i < sizeof text && i < {ANSWER_BYTES}; i++) out[i] = text[i];\n}}\n"
    )
}

fn option(name: &str, line: &str) -> Option<String> {
    let Some(body) = line.strip_suffix('\n')?.strip_prefix('=') else { return Some(format!("-U{name}")) };
    // A function-like macro gives its own name.
    (body != name && body.chars().all(is_in_name)).then(|| format!("-U{name} -D{name}={body}"))
}

impl Api {
    fn run_probe(&self, context: cl_context, device: cl_device_id, source: &str, options: &str) -> Coded<String> {
        let options = CString::new(format!("{options} -w")).map_err(|_| CL_INVALID_BUILD_OPTIONS)?;
        let program = self.program_with_source(context, source.as_bytes())?;
        let built = check(cl!(self, clBuildProgram(program, 1, &raw const device, options.as_ptr(), None, null_mut())));
        let kernel = built.and_then(|()| create!(self, clCreateKernel(program, c"probe".as_ptr())));
        cl!(self, clReleaseProgram(program));
        let kernel = kernel?;
        let answer = self.with_queue(context, device, |queue| self.text_of(kernel, context, queue));
        cl!(self, clReleaseKernel(kernel));
        answer
    }

    fn text_of(&self, kernel: cl_kernel, context: cl_context, queue: cl_command_queue) -> Coded<String> {
        let buffer = create!(self, clCreateBuffer(context, CL_MEM_READ_WRITE, ANSWER_BYTES, null_mut()))?;
        let one = [1].as_ptr();
        let mut bytes = vec![0; ANSWER_BYTES];
        cl!(self, clSetKernelArg(kernel, 0, size_of::<cl_mem>(), (&raw const buffer).cast()));
        let status = cl!(self, clEnqueueNDRangeKernel(queue, kernel, 1, null(), one, one, 0, null(), null_mut()));
        let read = check(status).and_then(|()| self.read(queue, Memory::object(buffer, None), 0, &mut bytes));
        cl!(self, clReleaseMemObject(buffer));
        read.map(|()| text(&bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use wavegrind_command::Source;

    #[test]
    fn only_the_compilers_names_in_conditions_are_asked_for() {
        let text = "#if defined(__A__) && \\\n cl_b > OWN\n__kernel void k();\n # elif __has_builtin(x)\n#define __C__";
        let recipe = Recipe::from(Source { text: text.into(), ..Source::default() });
        assert_eq!(Vec::from_iter(tested_names(&recipe)), ["__A__", "cl_b"]);
    }
}
