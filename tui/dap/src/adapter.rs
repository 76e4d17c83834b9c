//! A session's state, and which part of the adapter answers each request.

use crate::Tool;
use crate::breakpoints::{self, Breakpoints};
use crate::interruption::Interrupted;
use crate::sources::Sources;
use crate::stops::{Motion, Stopped};
use crate::wire::{CANCELLED, Client, Message};
use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::Arc;
use wavegrind_model::Direction::{Backward, Forward};
use wavegrind_model::{Activity, Debugger, Direction, Request, StepKind};

pub struct Adapter<'a> {
    pub client: Arc<Client>,
    pub interrupted: Interrupted,
    pub tool: &'a dyn Tool,
    pub shows_progress: bool,
    /// The numbers that the editor gives a file's first line and a line's first column.
    pub first_line: u64,
    pub first_column: u64,
    /// There is one once `launch` has succeeded.
    pub debugger: Option<Debugger>,
    pub breakpoints: Breakpoints,
    pub sources: Sources,
    pub stopped: Stopped,
    /// The run's first motion. It waits for the editor's breakpoints.
    pub first_motion: Option<Motion>,
    is_configured: bool,
    /// What is to follow the response.
    pub motion: Option<Motion>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Initialize {
    lines_start_at1: Option<bool>,
    columns_start_at1: Option<bool>,
    path_format: Option<String>,
    #[serde(default)]
    supports_progress_reporting: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Step {
    thread_id: usize,
    granularity: Option<String>,
}

impl<'a> Adapter<'a> {
    pub fn new(client: Arc<Client>, interrupted: Interrupted, tool: &'a dyn Tool) -> Self {
        Self {
            client,
            interrupted,
            tool,
            shows_progress: false,
            first_line: 1,
            first_column: 1,
            debugger: None,
            breakpoints: Breakpoints::default(),
            sources: Sources::default(),
            stopped: Stopped::default(),
            first_motion: None,
            is_configured: false,
            motion: None,
        }
    }

    pub fn debugger(&mut self) -> Result<&mut Debugger> {
        self.debugger.as_mut().context("no run is open; `launch` comes first")
    }

    pub fn activity(&self) -> Option<Arc<Activity>> {
        Some(self.debugger.as_ref()?.activity.clone())
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.lock().is_some()
    }

    pub fn take_motion(&mut self) -> Option<Motion> {
        self.motion.take().or_else(|| self.first_motion.take_if(|_| self.is_configured))
    }

    pub fn answer(&mut self, request: &Message) {
        let outcome = self.dispatch(request);
        let is_initialized = outcome.is_ok() && request.command == "initialize";
        self.client
            .respond(request, outcome.map_err(|error| if self.is_interrupted() { anyhow!(CANCELLED) } else { error }));
        if is_initialized {
            self.client.event("initialized", Value::Null);
        }
    }

    fn dispatch(&mut self, request: &Message) -> Result<Value> {
        match &*request.command {
            "initialize" => self.initialize(request.arguments()?),
            "launch" => self.launch(request.arguments()?),
            "attach" => bail!("a run is debugged once it has been recorded; use `launch`, with `program` or `trace`"),
            "configurationDone" => {
                self.is_configured = true;
                Ok(Value::Null)
            }
            "setBreakpoints" => self.set_breakpoints(request.arguments()?),
            "setFunctionBreakpoints" => self.set_function_breakpoints(request.arguments()?),
            "setExceptionBreakpoints" => self.set_exception_breakpoints(request.arguments()?),
            "dataBreakpointInfo" => self.data_breakpoint_info(request.arguments()?),
            "setDataBreakpoints" => self.set_data_breakpoints(request.arguments()?),
            "continue" => self.run(Forward),
            "reverseContinue" => self.run(Backward),
            "next" => self.step(request.arguments()?, StepKind::Over, Forward),
            "stepBack" => self.step(request.arguments()?, StepKind::Over, Backward),
            "stepIn" => self.step(request.arguments()?, StepKind::Line, Forward),
            "stepOut" => self.step(request.arguments()?, StepKind::Out, Forward),
            // No work is in progress, or the server would have dealt with them.
            "pause" | "cancel" => Ok(Value::Null),
            "threads" => Ok(self.threads()),
            "stackTrace" => self.stack_trace(request.arguments()?),
            "exceptionInfo" => self.exception_info(),
            "scopes" => self.scopes(request.arguments()?),
            "variables" => self.variables(request.arguments()?),
            "evaluate" => self.evaluate(request.arguments()?),
            "completions" => self.completions(request.arguments()?),
            "readMemory" => self.read_memory(request.arguments()?),
            "source" => self.source(request.arguments()?),
            "loadedSources" => self.loaded_sources(),
            other => bail!("the request `{other}` is not supported"),
        }
    }

    fn initialize(&mut self, arguments: Initialize) -> Result<Value> {
        ensure!(
            arguments.path_format.is_none_or(|format| format == "path"),
            "files must be named by paths, and not by URIs"
        );
        self.first_line = arguments.lines_start_at1.unwrap_or(true).into();
        self.first_column = arguments.columns_start_at1.unwrap_or(true).into();
        self.shows_progress = arguments.supports_progress_reporting;
        Ok(json!({
            "supportsConfigurationDoneRequest": true,
            "supportsStepBack": true,
            "supportsSteppingGranularity": true,
            "supportsConditionalBreakpoints": true,
            "supportsFunctionBreakpoints": true,
            "supportsDataBreakpoints": true,
            "exceptionBreakpointFilters": breakpoints::exception_filters(),
            "supportsExceptionInfoRequest": true,
            "supportsEvaluateForHovers": true,
            "supportsValueFormattingOptions": true,
            "supportsCompletionsRequest": true,
            "supportsReadMemoryRequest": true,
            "supportsLoadedSourcesRequest": true,
            "supportsCancelRequest": true,
        }))
    }

    fn run(&mut self, direction: Direction) -> Result<Value> {
        self.debugger()?;
        self.motion = Some(Motion::Run(direction));
        Ok(json!({ "allThreadsContinued": true }))
    }

    fn step(&mut self, arguments: Step, kind: StepKind, direction: Direction) -> Result<Value> {
        let wave = self.wave_of(arguments.thread_id)?;
        let is_finest = kind != StepKind::Out && arguments.granularity.as_deref() == Some("instruction");
        let step = Request::Step(if is_finest { StepKind::Statement } else { kind }, direction);
        self.motion = Some(Motion::Step { wave, step });
        Ok(Value::Null)
    }
}
