//! Puts edited text in the place of a trace's own sources.

use memchr::memmem;
use rustc_hash::FxHashSet;
use std::path::Path;
use wavegrind_command::{Recipe, Source};
use wavegrind_machine::{SourceForm, readable_text};

/// Which of a program's texts to replace.
#[derive(Clone, Debug)]
pub enum Original {
    /// This text, wherever it stands in a source or in an included file.
    Text(Vec<u8>),
    /// The source or the included file whose name ends with this one.
    Named(String),
    /// The sources that define one of these kernels.
    Kernels(FxHashSet<String>),
}

#[derive(Clone, Debug)]
pub struct Edit {
    pub original: Original,
    pub text: Vec<u8>,
    /// Files that the new text includes. They count only where the trace has none of that name.
    pub headers: Vec<(String, Vec<u8>)>,
}

impl Edit {
    /// Returns whether the recipe has the original.
    pub fn apply(&self, recipe: &mut Recipe) -> bool {
        let mut is_changed = false;
        for Source { name, text, headers, .. } in &mut recipe.sources {
            is_changed |= self.replace(name, text);
            headers.iter_mut().for_each(|(name, text)| is_changed |= self.replace(name, text));
        }
        // A module's files only give it lines, so an edit of them would change no result.
        if recipe.sources.iter().any(|source| readable_text(source).is_some()) {
            recipe.files.iter_mut().for_each(|(name, text)| is_changed |= self.replace(name, text));
        }
        for source in recipe.sources.iter_mut().filter(|_| is_changed) {
            let known = Vec::from_iter(recipe.files.keys().chain(source.headers.iter().map(|(name, _)| name)).cloned());
            let is_new = |(name, _): &&(String, Vec<u8>)| !known.iter().any(|path| Path::new(path).ends_with(name));
            source.headers.extend(self.headers.iter().filter(is_new).cloned());
        }
        is_changed
    }

    fn replace(&self, name: &str, text: &mut Vec<u8>) -> bool {
        let whole = 0..text.len();
        let place = match &self.original {
            // A module is replaced whole, by another.
            _ if SourceForm::of(text) != SourceForm::of(&self.text) => None,
            Original::Text(old) if SourceForm::of(text) != SourceForm::Text => (text == old).then_some(whole),
            Original::Text(old) => memmem::find(text, old).map(|start| start..start + old.len()),
            Original::Named(old) => (Path::new(name).ends_with(old) || Path::new(old).ends_with(name)).then_some(whole),
            Original::Kernels(names) => (!kernels_in(text).is_disjoint(names)).then_some(whole),
        };
        place.map(|place| drop(text.splice(place, self.text.iter().copied()))).is_some()
    }
}

/// The names that follow `kernel` and `void` in a text. It misses the kernels that macros make.
pub fn kernels_in(text: &[u8]) -> FxHashSet<String> {
    let text = if SourceForm::of(text) == SourceForm::Text { String::from_utf8_lossy(text) } else { "".into() };
    let declarations = text.split(['{', '}', ';']).filter_map(|declaration| {
        let words = declaration.split(|character: char| !character.is_alphanumeric() && character != '_');
        let from_keyword =
            words.filter(|word| !word.is_empty()).skip_while(|word| !matches!(*word, "kernel" | "__kernel"));
        from_keyword.skip_while(|&word| word != "void").nth(1)
    });
    declarations.map(String::from).collect()
}
