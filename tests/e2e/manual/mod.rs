//! The README and the manual do what they show.
//!
//! A page is followed from top to bottom, in one folder that has the repository's examples. The first word after a
//! fence says what happens to its block:
//!
//! - `console`: each line after a `$ ` is run, and must print the lines below it. See [`transcript`].
//! - Any language and `file=NAME`: the block is saved as that file.
//! - `c example`, with any options of `launch`: the block is the body of a kernel, whose comments name its findings as
//!   in `tests/kernels`.
//!
//! Other blocks are not run. Those in `sh` install something, take minutes or need a compiler that CI lacks.

mod page;
mod transcript;

use crate::kernels::KernelTest;
use crate::support::{Sandbox, check_all, files, repository};
use page::{Block, Page};
use std::collections::BTreeSet;
use wavegrind_simd::InstructionSet;

fn pages() -> Vec<Page> {
    let outside_docs = [
        "README.md",
        "CHANGELOG.md",
        "CONTRIBUTING.md",
        "bench/README.md",
        "suites/README.md",
        "tests/cases/README.md",
        "tests/kernels/README.md",
        "traces/README.md",
    ];
    outside_docs.map(repository).into_iter().chain(files("docs", "md")).map(Page::read).collect()
}

#[test]
fn its_commands_print_what_it_shows() {
    check_all(&pages(), |page| {
        let sandbox = Sandbox::new();
        transcript::copy_examples(&sandbox);
        page.blocks.iter().try_for_each(|block| {
            follow(block, &sandbox).map_err(|complaint| format!("{}: {complaint}", page.path.display()))
        })
    });
}

fn follow(block: &Block, sandbox: &Sandbox) -> Result<(), String> {
    match Vec::from_iter(block.info.split(' '))[..] {
        ["console"] => transcript::run(&block.text, sandbox),
        ["c", "example", ref options @ ..] => launch_example(&block.text, options, sandbox),
        [_, attribute] => {
            let name = attribute.strip_prefix("file=").ok_or(format!("`{attribute}` means nothing"))?;
            sandbox.write(name, &block.text);
            Ok(())
        }
        _ => Ok(()),
    }
}

/// The kernel around the statements is the one that `docs/reference/checks.md` shows.
fn launch_example(statements: &str, options: &[&str], sandbox: &Sandbox) -> Result<(), String> {
    let flags = String::from_iter(options.iter().map(|option| format!("// flags: {option}\n")));
    let text = format!(
        "// devices: gfx906
        {flags}
        /* launch
        global = 128
        local = 64
        args.data = {{ count = 128, range = {{}} }}
        args.floats = {{ count = 128, range = {{}} }}
        */
        kernel void example(global int *data, global float *floats) {{
            int i = get_global_id(0), l = get_local_id(0);
            {statements}
        }}"
    );
    sandbox.write("example.cl", &text);
    KernelTest { path: &sandbox.path("example.cl"), text: &text }.run(InstructionSet::current())
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    check_all(&pages(), |page| {
        let is_broken = |link: &&String| {
            let (path, heading) = page.resolve(link);
            !path.exists() || heading.is_some_and(|heading| !Page::read(path).anchors.contains(heading))
        };
        let broken = Vec::from_iter(page.links.iter().filter(is_broken));
        if broken.is_empty() { Ok(()) } else { Err(format!("{}: {broken:?}", page.path.display())) }
    });
}

#[test]
fn the_index_lists_every_page() {
    let index = Page::read(repository("docs/README.md"));
    let listed = BTreeSet::from_iter(index.links.iter().map(|link| index.resolve(link).0));
    let mut unlisted = files("docs", "md");
    unlisted.retain(|path| *path != index.path && !listed.contains(path));
    assert!(unlisted.is_empty(), "{unlisted:?}");
}

#[test]
fn the_reference_names_every_option() {
    let read = |path| std::fs::read_to_string(path).unwrap();
    let reference = String::from_iter(files("docs/reference", "md").into_iter().map(read));
    let named = options(&reference);

    // The manual pages have the options of all commands, but for the hidden ones.
    let sandbox = Sandbox::new();
    sandbox.wavegrind(&["manual", "man"]).exits(0);
    let pages = std::fs::read_dir(sandbox.path("man")).unwrap().map(|page| read(page.unwrap().path()));
    let pages = String::from_iter(pages).replace("\\-", "-");
    let offered = options(&pages);
    assert!(offered.contains("--device"), "{pages}");
    let missing = Vec::from_iter(offered.difference(&named));
    assert!(missing.is_empty(), "{missing:?}");
}

fn options(text: &str) -> BTreeSet<&str> {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-');
    words.filter(|word| word.starts_with("--")).collect()
}
