//! Names whose meaning changes along the source.
//!
//! An expression is compiled at the end of the source. Where one of its names may mean something else at the present
//! line, it is refused rather than given a wrong value.

use crate::program::{Line, Program};
use anyhow::{Result, bail};
use rustc_hash::{FxHashMap, FxHashSet};
use wavegrind_front::Syntax;

/// A `#define` or an `#undef`. Conditional parts count whether or not they were compiled.
struct Directive {
    at: Line,
    undefines: bool,
    /// The names in its replacement.
    uses: Vec<String>,
}

#[derive(Default)]
pub struct Redefinitions {
    macros: FxHashMap<String, Vec<Directive>>,
    /// Enumerators that are declared within functions.
    inner_enumerators: FxHashMap<String, Line>,
}

/// Names, numbers and single marks.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let first = rest.chars().next()?;
        let length = rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()).max(first.len_utf8());
        let (token, after) = rest.split_at(length);
        rest = after;
        Some(token)
    })
}

/// Follows the braces of a file, to see which tokens declare enumerators within functions.
#[derive(Default)]
struct Enumerations {
    depth: usize,
    /// How many tokens ago `enum` came.
    since_keyword: Option<usize>,
    is_in_list: bool,
    expects_name: bool,
}

impl Enumerations {
    fn declares(&mut self, token: &str) -> bool {
        let declares = std::mem::take(&mut self.expects_name) && token != "}";
        self.since_keyword = self.since_keyword.map(|count| count + 1);
        match token {
            "enum" => self.since_keyword = Some(0),
            "{" => {
                self.is_in_list = self.depth > 0 && self.since_keyword.is_some_and(|count| count <= 2);
                self.expects_name = self.is_in_list;
                self.depth += 1;
            }
            "}" => {
                self.is_in_list = false;
                self.depth = self.depth.saturating_sub(1);
            }
            "," => self.expects_name = self.is_in_list,
            _ => {}
        }
        declares
    }
}

impl Redefinitions {
    pub fn new(program: &Program) -> Self {
        let mut found = Self::default();
        for (file, listing) in program.listings.iter().enumerate() {
            let code = |row: usize| {
                let bytes = listing.text(row).iter().enumerate();
                let kept =
                    bytes.map(|(at, &byte)| if listing.syntax(row, at) == Some(Syntax::Comment) { b' ' } else { byte });
                String::from_utf8_lossy(&Vec::from_iter(kept)).into_owned()
            };
            let mut enumerations = Enumerations::default();
            let mut rows = 0..listing.row_count();
            while let Some(row) = rows.next() {
                let mut text = code(row);
                while text.trim_end().ends_with('\\')
                    && let Some(next) = rows.next()
                {
                    text += &code(next);
                }
                found.read_line(&text, Line { file, row, ..Line::default() }, &mut enumerations);
            }
        }
        found
    }

    fn read_line(&mut self, text: &str, at: Line, enumerations: &mut Enumerations) {
        match Vec::from_iter(tokens(text))[..] {
            ["#", word @ ("define" | "undef"), name, ref rest @ ..] => {
                let uses = rest.iter().map(|&token| token.into()).collect();
                self.macros.entry(name.into()).or_default().push(Directive { at, undefines: word == "undef", uses });
            }
            ["#", ..] => {}
            ref all => {
                let declared = all.iter().filter(|token| enumerations.declares(token));
                self.inner_enumerators.extend(declared.map(|&name| (name.into(), at)));
            }
        }
    }

    /// Fails if an expression may not mean at a line what it means at the end of the source.
    pub fn check(&self, program: &Program, text: &str, line: Line, is_variable: impl Fn(&str) -> bool) -> Result<()> {
        let place = |at: Line| {
            let (file, number) = program.name_of(at);
            format!("{file}:{number}")
        };
        let mut seen = FxHashSet::default();
        let mut pending = Vec::from_iter(tokens(text));
        while let Some(name) = pending.pop() {
            if let Some(&at) = self.inner_enumerators.get(name).filter(|_| !is_variable(name)) {
                bail!("`{name}` is declared within a function, at {}, so its value is not known here", place(at));
            }
            let Some(directives) = self.macros.get(name).filter(|_| seen.insert(name)) else { continue };
            // The order of two files' lines is not known.
            let may_be_later =
                |each: &&Directive| if each.at.file == line.file { each.at.row > line.row } else { each.undefines };
            if let Some(later) = directives.iter().find(may_be_later)
                && (later.undefines || directives.len() > 1 || is_variable(name))
            {
                bail!("the meaning of `{name}` changes at {}, so its value is not known here", place(later.at));
            }
            pending.extend(directives.iter().flat_map(|each| &each.uses).map(String::as_str));
        }
        Ok(())
    }
}
