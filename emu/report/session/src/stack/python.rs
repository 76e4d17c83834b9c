//! The Python frames of the calling thread, in a process that runs CPython 3.8 to 3.15.
//!
//! A binding has usually given up the interpreter's lock when it calls us. Taking that lock could deadlock, and the
//! functions that need it may run the collector, and with it the program's own code. So the frames are read directly.
//! That needs no lock: only their own thread changes them, and the code objects that they keep alive never change.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashSet;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::{Arc, OnceLock};
use wavegrind_threads::program_function;

/// How many frames are looked at, how many of the user's are kept, and how many of libraries if the user has none.
const DEPTH: usize = 256;
const OWN_FRAMES: usize = 12;
const LIBRARY_FRAMES: usize = 4;

const LIBRARY_FOLDERS: [&str; 3] = ["/site-packages/", "/dist-packages/", "/lib/python3"];
const PYTEST_FOLDER: &str = "/_pytest/";
/// What lies further out depends on how the tests were started.
const RUNNER_FOLDERS: [&str; 2] = [PYTEST_FOLDER, "/unittest/case.py"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PythonFrame {
    pub file: Arc<str>,
    pub function: Arc<str>,
    pub line: u32,
}

/// Where one version has what we read, in bytes. The figures are those of its headers, for 64 bits.
struct Layout {
    /// The pointers that lead from a thread's state to its innermost frame.
    to_frame: &'static [usize],
    previous_frame: usize,
    frame_code: usize,
    /// The function's name follows it.
    code_file: usize,
    /// Where a string's characters start, if they are all ASCII and if they are not.
    characters: [usize; 2],
    /// A function that gives a frame's line, and only reads.
    line_function: &'static CStr,
    /// If that takes a code object and an offset instead: where a frame points at its instruction, and where a code
    /// object has its first.
    instructions: Option<[usize; 2]>,
}

const PYTHON_3_8: Layout = Layout {
    to_frame: &[24],
    previous_frame: 24,
    frame_code: 32,
    code_file: 104,
    characters: [48, 72],
    line_function: c"PyFrame_GetLineNumber",
    instructions: None,
};
const PYTHON_3_11: Layout = Layout {
    to_frame: &[56, 8],
    previous_frame: 48,
    code_file: 112,
    line_function: c"PyCode_Addr2Line",
    instructions: Some([56, 184]),
    ..PYTHON_3_8
};
const PYTHON_3_12: Layout = Layout {
    to_frame: &[56, 0],
    previous_frame: 8,
    frame_code: 0,
    code_file: 112,
    characters: [40, 56],
    line_function: c"PyUnstable_InterpreterFrame_GetLine",
    instructions: None,
};
const PYTHON_3_13: Layout = Layout { to_frame: &[72], ..PYTHON_3_12 };

/// These are the same in all versions.
const OBJECT_TYPE: usize = 8;
const STRING_LENGTH: usize = 16;
const STRING_STATE: usize = 32;
const STRING_IS_COMPACT: usize = 0x20;
const STRING_IS_ASCII: usize = 0x40;
/// Since 3.14 a frame keeps flags in the low bits of its pointer to its code.
const POINTER_TAGS: usize = 7;

type Address = usize;

struct Interpreter {
    layout: Layout,
    is_running: unsafe extern "C" fn() -> c_int,
    thread_state: unsafe extern "C" fn() -> Address,
    /// A function of one argument ignores the second.
    line: unsafe extern "C" fn(Address, c_int) -> c_int,
    code_type: Address,
}

/// # Safety
/// A word lies there.
unsafe fn word(address: Address, offset: usize) -> usize {
    // SAFETY: as the caller says.
    unsafe { std::ptr::with_exposed_provenance::<usize>(address + offset).read() }
}

fn interpreter() -> Option<&'static Interpreter> {
    static INTERPRETER: OnceLock<Option<Interpreter>> = OnceLock::new();
    INTERPRETER.get_or_init(Interpreter::find).as_ref()
}

/// Whether pytest has called what this thread is running.
pub fn is_in_pytest() -> bool {
    interpreter().is_some_and(|interpreter| interpreter.running().any(|(.., file)| file.contains(PYTEST_FOLDER)))
}

/// An address in the interpreter's code.
pub fn interpreter_address() -> Option<usize> {
    interpreter().map(|interpreter| interpreter.line as usize)
}

/// Innermost first: the user's own frames, or else a few of the libraries'.
pub fn frames() -> Box<[PythonFrame]> {
    interpreter().map(Interpreter::frames).unwrap_or_default().into()
}

impl Interpreter {
    fn find() -> Option<Self> {
        // SAFETY: these are CPython's functions, with their types. The version is a constant text.
        unsafe {
            let version =
                CStr::from_ptr(program_function::<unsafe extern "C" fn() -> *const c_char>(c"Py_GetVersion")?());
            let (minor, patch) = version.to_str().ok()?.split(' ').next()?.strip_prefix("3.")?.split_once('.')?;
            // The layouts of an alpha release are not yet those of its version.
            let layout = match minor.parse::<u32>().ok().filter(|_| !patch.contains(['a', 'b']))? {
                8..=10 => PYTHON_3_8,
                11 => PYTHON_3_11,
                12 => PYTHON_3_12,
                13..=15 => PYTHON_3_13,
                _ => return None,
            };
            let symbol = |name| program_function::<*mut c_void>(name).map(<*mut c_void>::expose_provenance);
            let code_type = symbol(c"PyCode_Type")?;
            // Builds that trace references, and those with no global lock, give objects another header.
            let has_plain_header = word(code_type, OBJECT_TYPE) == symbol(c"PyType_Type")?;
            has_plain_header.then_some(Self {
                is_running: program_function(c"Py_IsInitialized")?,
                thread_state: program_function(c"PyGILState_GetThisThreadState")?,
                line: program_function(layout.line_function)?,
                code_type,
                layout,
            })
        }
    }

    /// An interpreter that ends frees the states of the threads that still run, so then there is none.
    fn innermost_frame(&self) -> Option<Address> {
        let follow = |address: Address, &offset: &usize| {
            // SAFETY: the layout has a pointer there, in a structure of this thread's own.
            Some(unsafe { word(address, offset) }).filter(|&next| next != 0)
        };
        // SAFETY: both may be called at any time, with no lock.
        let state = unsafe { ((self.is_running)() != 0).then(|| (self.thread_state)()) };
        self.layout.to_frame.iter().try_fold(state.filter(|&state| state != 0)?, follow)
    }

    /// This thread's frames, innermost first, each with its code object and that one's file.
    fn running(&self) -> impl Iterator<Item = (Address, Address, Cow<'_, str>)> {
        let layout = &self.layout;
        // SAFETY: a running frame points at the one that called it.
        let previous = |&frame: &Address| Some(unsafe { word(frame, layout.previous_frame) }).filter(|&next| next != 0);
        std::iter::successors(self.innermost_frame(), previous).take(DEPTH).filter_map(|frame| {
            // SAFETY: a running frame holds an object there, or null. The interpreter's own frames have no code.
            let code = unsafe { word(frame, layout.frame_code) } & !POINTER_TAGS;
            // SAFETY: every object has a type.
            let is_code = code != 0 && unsafe { word(code, OBJECT_TYPE) } == self.code_type;
            // SAFETY: a code object holds its file's name.
            is_code.then(|| (frame, code, unsafe { self.text(word(code, layout.code_file)) }))
        })
    }

    fn frames(&self) -> Vec<PythonFrame> {
        let mut own = Vec::new();
        let mut in_libraries = Vec::new();
        for (frame, code, file) in self.running() {
            let is_in = |folders: &[&str]| folders.iter().any(|folder| file.contains(folder));
            if is_in(&RUNNER_FOLDERS) || own.len() == OWN_FRAMES {
                break;
            }
            match is_in(&LIBRARY_FOLDERS) {
                // Such as `<string>`, for code that was generated.
                _ if file.is_empty() || file.starts_with('<') => {}
                true if in_libraries.len() == LIBRARY_FRAMES => {}
                true => in_libraries.push((frame, code)),
                false => own.push((frame, code)),
            }
        }
        // SAFETY: these are running frames with their code objects.
        let describe = |(frame, code)| unsafe { self.describe(frame, code) };
        if own.is_empty() { in_libraries } else { own }.into_iter().map(describe).collect()
    }

    /// # Safety
    /// `frame` is one of this thread's running frames, and `code` is its code object.
    unsafe fn describe(&self, frame: Address, code: Address) -> PythonFrame {
        // SAFETY: the layout says where their fields are.
        unsafe {
            let line = match self.layout.instructions {
                Some([present, first]) => (self.line)(code, word(frame, present).wrapping_sub(code + first) as c_int),
                None => (self.line)(frame, 0),
            };
            let name = |offset| shared(&self.text(word(code, self.layout.code_file + offset)));
            PythonFrame { file: name(0), function: name(size_of::<Address>()), line: line.max(0) as u32 }
        }
    }

    /// Empty for a string that keeps its characters elsewhere, as only an instance of a subclass does.
    ///
    /// # Safety
    /// `string` is a `str` that outlives the result.
    unsafe fn text(&self, string: Address) -> Cow<'_, str> {
        // SAFETY: the state says where the characters start and how wide they are.
        unsafe {
            let state = word(string, STRING_STATE);
            let width = state >> 2 & 7;
            let length = if state & STRING_IS_COMPACT == 0 { 0 } else { word(string, STRING_LENGTH) };
            let is_ascii = state & STRING_IS_ASCII != 0;
            let start = string + self.layout.characters[usize::from(!is_ascii)];
            let bytes = std::slice::from_raw_parts(std::ptr::with_exposed_provenance(start), length * width);
            if is_ascii {
                return str::from_utf8(bytes).unwrap_or_default().into();
            }
            let code_point = |bytes: &[u8]| bytes.iter().rev().fold(0, |high, &byte| high << 8 | u32::from(byte));
            let characters = bytes.chunks(width.max(1)).map(|bytes| char::from_u32(code_point(bytes)));
            characters.map(|character| character.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
        }
    }
}

/// Every live object has a stack, so their names are kept once.
fn shared(name: &str) -> Arc<str> {
    thread_local! {
        static NAMES: RefCell<HashSet<Arc<str>>> = RefCell::default();
    }
    let find = |names: &RefCell<HashSet<Arc<str>>>| {
        let mut names = names.try_borrow_mut().ok()?;
        if !names.contains(name) {
            names.insert(name.into());
        }
        names.get(name).cloned()
    };
    NAMES.try_with(find).ok().flatten().unwrap_or_else(|| name.into())
}
