//! Scopes and variables. A number's children are its values in the lanes. Anything with parts has those, and `lanes`.

use crate::adapter::Adapter;
use crate::memory;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use std::ops::Range;
use wavegrind_findings::text::coordinates;
use wavegrind_model::{Datum, Debugger, Viewpoint};

/// An editor that does not ask for pages gets no more elements than this, or else ranges of them.
const MAX_UNPAGED: u64 = 256;
const RANGE: u64 = 100;
const MAX_PAGE: u64 = 10_000;
/// In a list, what can be opened shows only this many bytes of its text.
const MAX_PREVIEW: usize = 80;
/// The protocol's counts are 32-bit integers.
const MAX_ELEMENTS: u64 = i32::MAX as u64;

/// What has children.
#[derive(Clone)]
pub enum Node {
    Locals(Viewpoint),
    Wavefront(Viewpoint),
    Memory,
    /// With the number of its fields and of its elements.
    Parts(Viewpoint, Datum, u64, u64),
    /// With the number of lanes.
    Lanes(Viewpoint, Datum, u64),
    /// A sheet, the first of some of its elements, and their number.
    Elements(usize, u64, u64),
    /// A sheet, with the number of its rows.
    Rows(usize, u64),
    /// Some of another's indexed children.
    Range(Box<Node>, Range<u64>),
}

/// One line of the editor's tree.
#[derive(Default)]
pub struct Child {
    pub name: String,
    pub text: String,
    pub ty: Option<String>,
    pub node: Option<Node>,
    /// An expression for it, and where that is meant.
    pub path: Option<(String, Option<Viewpoint>)>,
    pub memory: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scopes {
    frame_id: usize,
}

#[derive(Default, Deserialize)]
pub struct Format {
    #[serde(default)]
    pub hex: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Variables {
    variables_reference: usize,
    filter: Option<String>,
    #[serde(default)]
    start: u64,
    /// 0 for all.
    #[serde(default)]
    count: u64,
    #[serde(default)]
    format: Format,
}

impl Node {
    fn indices(&self) -> Range<u64> {
        match self {
            Self::Locals(_) | Self::Wavefront(_) | Self::Memory => 0..0,
            &Self::Parts(.., count) | &Self::Lanes(.., count) | &Self::Elements(.., count) | &Self::Rows(_, count) => {
                0..count.min(MAX_ELEMENTS)
            }
            Self::Range(_, range) => range.clone(),
        }
    }
}

fn has_lanes(viewpoint: Viewpoint, datum: &Datum) -> bool {
    datum.has_lanes && viewpoint.lane.is_none()
}

fn lanes(debugger: &Debugger, viewpoint: Viewpoint, datum: &Datum) -> Node {
    Node::Lanes(viewpoint, datum.clone(), debugger.rerun().map_or(0, |rerun| rerun.items().len() as u64))
}

/// The debugger must be at the viewpoint.
pub fn describe(debugger: &mut Debugger, viewpoint: Viewpoint, datum: Datum, as_hex: bool) -> Result<Child> {
    let reading = debugger.read(&datum, as_hex)?;
    let node = match reading.fields + reading.elements {
        0 => has_lanes(viewpoint, &datum).then(|| lanes(debugger, viewpoint, &datum)),
        _ => Some(Node::Parts(viewpoint, datum.clone(), reading.fields, reading.elements)),
    };
    Ok(Child {
        name: datum.name,
        text: reading.text,
        ty: Some(datum.ty.to_string()),
        node,
        path: Some((datum.path, Some(viewpoint))),
        memory: debugger.rerun().zip(reading.address).map(|(rerun, address)| memory::reference(rerun, address)),
    })
}

/// The same, but what cannot be read says why, and does not keep the rest of a list from being shown.
fn listed(debugger: &mut Debugger, viewpoint: Viewpoint, datum: Datum, as_hex: bool) -> Child {
    let name = datum.name.clone();
    let failed = |error| Child { name, text: format!("<{error}>"), ..Child::default() };
    let mut child = describe(debugger, viewpoint, datum, as_hex).unwrap_or_else(failed);
    if child.text.len() > MAX_PREVIEW && matches!(child.node, Some(Node::Parts(..))) {
        child.text.replace_range(child.text.floor_char_boundary(MAX_PREVIEW).., "…");
    }
    child
}

fn parts(
    debugger: &mut Debugger,
    viewpoint: Viewpoint,
    whole: &Datum,
    indices: Range<u64>,
    as_hex: bool,
) -> Result<Vec<Child>> {
    debugger.viewing(viewpoint, |debugger| {
        indices.map(|index| debugger.part(whole, index).map(|part| listed(debugger, viewpoint, part, as_hex))).collect()
    })
}

fn in_lane(debugger: &mut Debugger, viewpoint: Viewpoint, datum: &Datum, lane: usize, as_hex: bool) -> Result<Child> {
    let viewpoint = Viewpoint { lane: Some(lane), ..viewpoint };
    debugger.viewing(viewpoint, |debugger| {
        let child = listed(debugger, viewpoint, datum.clone(), as_hex);
        let is_active = debugger.rerun().is_some_and(|rerun| rerun.is_active(lane));
        // Some editors sort by name.
        let name = format!("lane {lane:02}");
        Ok(Child { name, text: if is_active { child.text } else { format!("{} (inactive)", child.text) }, ..child })
    })
}

fn locals(debugger: &mut Debugger, viewpoint: Viewpoint, as_hex: bool) -> Result<Vec<Child>> {
    let names = debugger.rerun().map(|rerun| Vec::from_iter(rerun.variable_names().into_iter().map(String::from)));
    let local = |name: String| debugger.datum(&name).map(|datum| listed(debugger, viewpoint, datum, as_hex));
    names.into_iter().flatten().map(local).collect()
}

fn wavefront(debugger: &mut Debugger) -> Result<Vec<Child>> {
    let rerun = debugger.rerun().context("no kernel is running")?;
    let state = if rerun.is_active(rerun.lane) { "" } else { " (inactive)" };
    let facts = [
        ("work-item", rerun.item_name(rerun.lane)),
        ("lane", format!("{}{state}", rerun.lane)),
        ("group", coordinates(rerun.group_id(), rerun.grid.dimensions)),
        ("mask", format!("{:#x}: {} of {} lanes", rerun.mask(), rerun.mask().count_ones(), rerun.items().len())),
    ];
    Ok(facts.map(|(name, text)| Child { name: name.into(), text, ..Child::default() }).into())
}

/// Divides many children into at most a hundred ranges.
fn ranges(node: &Node) -> Vec<Child> {
    let all = node.indices();
    let length = RANGE.pow((all.end - all.start - 1).ilog(RANGE));
    let digits = (all.end - 1).to_string().len();
    let whole = if let Node::Range(whole, _) = node { whole } else { node };
    let range = |start: u64| {
        let end = all.end.min(start + length);
        let name = format!("[{start:0digits$}..{:0digits$}]", end - 1);
        Child { name, node: Some(Node::Range(whole.clone().into(), start..end)), ..Child::default() }
    };
    all.clone().step_by(length as usize).map(range).collect()
}

impl Adapter<'_> {
    fn refer_to(&mut self, node: Node) -> usize {
        self.stopped.nodes.push(node);
        self.stopped.nodes.len()
    }

    fn node(&self, reference: usize) -> Result<Node> {
        let node = self.stopped.nodes.get(reference.wrapping_sub(1));
        node.cloned().with_context(|| format!("variablesReference {reference} is not of this stop"))
    }

    pub fn scopes(&mut self, arguments: Scopes) -> Result<Value> {
        let viewpoint = self.viewpoint(Some(arguments.frame_id))?;
        let mut scopes = Vec::new();
        if let Some(viewpoint) = viewpoint {
            let locals = self.refer_to(Node::Locals(viewpoint));
            scopes.push(json!({ "name": "Locals", "presentationHint": "locals", "variablesReference": locals, "expensive": false }));
            let wavefront = self.refer_to(Node::Wavefront(viewpoint));
            scopes.push(json!({ "name": "Wavefront", "variablesReference": wavefront, "expensive": false }));
        }
        // In a kernel, the earlier groups may have to run first.
        scopes.push(json!({ "name": "Memory", "variablesReference": self.refer_to(Node::Memory), "expensive": viewpoint.is_some() }));
        Ok(json!({ "scopes": scopes }))
    }

    fn named_children(&mut self, node: &Node, as_hex: bool) -> Result<Vec<Child>> {
        let debugger = self.debugger()?;
        match *node {
            Node::Locals(viewpoint) => debugger.viewing(viewpoint, |debugger| locals(debugger, viewpoint, as_hex)),
            Node::Wavefront(viewpoint) => debugger.viewing(viewpoint, wavefront),
            Node::Memory => self.sheets(),
            Node::Parts(viewpoint, ref whole, fields, _) => {
                let node = debugger.viewing(viewpoint, |debugger| Ok(lanes(debugger, viewpoint, whole)))?;
                let lanes = Child { name: "(lanes)".into(), node: Some(node), ..Child::default() };
                let fields = parts(debugger, viewpoint, whole, 0..fields, as_hex)?;
                Ok(has_lanes(viewpoint, whole).then_some(lanes).into_iter().chain(fields).collect())
            }
            _ => Ok(Vec::new()),
        }
    }

    fn indexed_children(&mut self, node: &Node, indices: Range<u64>, as_hex: bool) -> Result<Vec<Child>> {
        let debugger = self.debugger()?;
        match *node {
            Node::Parts(viewpoint, ref whole, ..) => parts(debugger, viewpoint, whole, indices, as_hex),
            Node::Lanes(viewpoint, ref datum, _) => {
                indices.map(|lane| in_lane(debugger, viewpoint, datum, lane as usize, as_hex)).collect()
            }
            Node::Elements(sheet, first, _) => self.elements(sheet, first, indices, as_hex),
            Node::Rows(sheet, _) => self.rows(sheet, indices, as_hex),
            Node::Range(ref whole, _) => self.indexed_children(whole, indices, as_hex),
            _ => Ok(Vec::new()),
        }
    }

    pub fn variables(&mut self, arguments: Variables) -> Result<Value> {
        let node = self.node(arguments.variables_reference)?;
        let as_hex = arguments.format.hex;
        let wants = |kind: &str| arguments.filter.as_ref().is_none_or(|filter| filter == kind);
        let named = if wants("named") { self.named_children(&node, as_hex)? } else { Vec::new() };
        let count = if arguments.count == 0 { u64::MAX } else { arguments.count };
        let skipped = arguments.start.saturating_sub(named.len() as u64);
        let mut children = Vec::from_iter(named.into_iter().skip(arguments.start as usize).take(count as usize));
        if wants("indexed") {
            let all = node.indices();
            let start = all.start.saturating_add(skipped).min(all.end);
            let end = start.saturating_add(count - children.len() as u64).min(all.end);
            if arguments.count == 0 && end - start > MAX_UNPAGED {
                children.extend(ranges(&Node::Range(node.into(), start..end)));
            } else {
                ensure!(end - start <= MAX_PAGE, "a page has at most {MAX_PAGE} variables");
                children.extend(self.indexed_children(&node, start..end, as_hex)?);
            }
        }
        let variables = Vec::from_iter(children.into_iter().map(|child| self.variable(child)));
        Ok(json!({ "variables": variables }))
    }

    fn variable(&mut self, child: Child) -> Value {
        let mut variable = self.traits(&child);
        // In another lane, the expression would give the selected one's value.
        let path = child.path.filter(|(_, viewpoint)| viewpoint.is_none_or(|viewpoint| viewpoint.lane.is_none()));
        variable["evaluateName"] = path.map(|(path, _)| path).into();
        variable["name"] = child.name.into();
        variable["value"] = child.text.into();
        variable
    }

    /// The fields that a variable shares with the result of an expression.
    pub fn traits(&mut self, child: &Child) -> Value {
        let indexed = child.node.as_ref().map(|node| node.indices().end - node.indices().start);
        let named = match &child.node {
            Some(Node::Parts(viewpoint, whole, fields, _)) => Some(fields + u64::from(has_lanes(*viewpoint, whole))),
            _ => None,
        };
        json!({
            "type": child.ty,
            "memoryReference": child.memory,
            "namedVariables": named,
            "indexedVariables": indexed,
            "variablesReference": child.node.clone().map_or(0, |node| self.refer_to(node)),
            "presentationHint": { "attributes": ["readOnly"] },
        })
    }

    /// The expression for a child, by the name that it was shown under.
    pub fn watchable_child(&mut self, parent: usize, name: &str) -> Result<(String, Option<Viewpoint>)> {
        let node = self.node(parent)?;
        let index = name.trim_matches(|letter: char| !letter.is_ascii_digit()).parse::<u64>().ok();
        let mut children = self.named_children(&node, false)?;
        if let Some(index) = index.filter(|index| node.indices().contains(index)) {
            children.extend(self.indexed_children(&node, index..index + 1, false)?);
        }
        let child = children.into_iter().find(|child| child.name == name);
        child.and_then(|child| child.path).with_context(|| format!("`{name}` cannot be watched"))
    }
}
