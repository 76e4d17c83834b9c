//! The parts of a Markdown page that can be tested.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};
use std::collections::BTreeSet;
use std::path::PathBuf;

pub struct Page {
    pub path: PathBuf,
    pub blocks: Vec<Block>,
    /// Those that stay within the repository, pictures included.
    pub links: Vec<String>,
    /// What a link calls each heading.
    pub anchors: BTreeSet<String>,
}

/// A fenced block of code.
pub struct Block {
    /// What follows the opening fence.
    pub info: String,
    pub text: String,
}

impl Page {
    pub fn read(path: PathBuf) -> Self {
        let markdown = std::fs::read_to_string(&path).unwrap();
        let mut page = Self { path, blocks: Vec::new(), links: Vec::new(), anchors: BTreeSet::new() };
        let mut events = Parser::new_ext(&markdown, Options::ENABLE_TABLES);
        while let Some(event) = events.next() {
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                    page.blocks.push(Block { info: info.to_string(), text: inner_text(&mut events) });
                }
                Event::Start(Tag::Heading { .. }) => {
                    page.anchors.insert(anchor(&inner_text(&mut events)));
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) if !dest_url.contains("://") => {
                    page.links.push(dest_url.to_string());
                }
                _ => {}
            }
        }
        page
    }

    /// The file that one of the page's links names, and the heading in it.
    pub fn resolve<'a>(&self, link: &'a str) -> (PathBuf, Option<&'a str>) {
        match link.split_once('#') {
            Some(("", heading)) => (self.path.clone(), Some(heading)),
            Some((file, heading)) => (self.path.with_file_name(file), Some(heading)),
            None => (self.path.with_file_name(link), None),
        }
    }
}

/// Takes the text up to the end of the element that has just begun.
fn inner_text(events: &mut Parser) -> String {
    let pieces = events.map_while(|event| match event {
        Event::Text(text) | Event::Code(text) => Some(text.to_string()),
        _ => None,
    });
    pieces.collect()
}

/// By GitHub's rule.
fn anchor(heading: &str) -> String {
    let hyphenated = heading.to_lowercase().replace(' ', "-");
    hyphenated.chars().filter(|&letter| letter.is_alphanumeric() || "-_".contains(letter)).collect()
}
