//! QuickJS, on the program's own thread. It has the language and nothing else: no module loader, and four functions of ours.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use rquickjs::context::EvalOptions;
use rquickjs::{Context, Ctx, Function, Object, Runtime};

use super::brake::Brake;
use super::{Ask, Reply, Start, Step, too_long};
use crate::{Error, ErrorKind, Limits};

const MOST_LOGGED_BYTES: usize = 4_000;
/// An integer that a double may round has at least this many digits.
const LONG_DIGITS: usize = 16;

/// What the program has said, and how far it may still go.
struct Host {
    step: RefCell<Step>,
    limits: Limits,
    is_stopped: Arc<AtomicBool>,
    has_failed: Cell<bool>,
    /// The time of the earlier steps, and when this one began.
    clock: Cell<(Duration, Instant)>,
    calls: Cell<usize>,
    /// The bytes of the inputs of this step's calls, which have left the heap.
    input_bytes: Cell<usize>,
    logged_bytes: Cell<usize>,
    lines: usize,
}

pub(super) fn run(
    start: Start,
    limits: &Limits,
    is_stopped: Arc<AtomicBool>,
    replies: &mpsc::Receiver<Reply>,
    steps: &mpsc::Sender<Step>,
) {
    let (step, has_failed, calls, input_bytes, logged_bytes) = Default::default();
    let (clock, lines) = (
        Cell::new((Duration::ZERO, Instant::now())),
        start.code.lines().count().max(1),
    );
    let host = Rc::new(Host {
        step,
        limits: limits.clone(),
        is_stopped,
        has_failed,
        clock,
        calls,
        input_bytes,
        logged_bytes,
        lines,
    });
    let made = Runtime::new().and_then(|runtime| Ok((Context::full(&runtime)?, runtime)));
    let Ok((context, runtime)) = made else { return };
    // To the engine, zero means no limit.
    runtime.set_memory_limit(limits.program_heap_bytes.max(1));
    runtime.set_max_stack_size(limits.program_stack_bytes);
    let watcher = host.clone();
    let _brake = Brake::fit(&runtime, move || watcher.must_stop());
    context.with(|engine| {
        if drive(&engine, &host, start, replies, steps).is_err() {
            drop(engine.catch());
            host.fail(Error::of(
                ErrorKind::TooLarge,
                "the program has run out of memory",
            ));
            let _ = steps.send(host.step.take());
        }
    });
}

fn drive<'js>(
    engine: &Ctx<'js>,
    host: &Rc<Host>,
    start: Start,
    replies: &mpsc::Receiver<Reply>,
    steps: &mpsc::Sender<Step>,
) -> rquickjs::Result<()> {
    let prelude: Function = engine.eval(include_str!("prelude.js"))?;
    let controls: Object =
        prelude.call((functions(engine, host)?, start.time as f64, start.seed))?;
    let [begin, fail, settle] =
        ["start", "fail", "settle"].map(|name| controls.get::<_, Function>(name));
    let (begin, fail, settle) = (begin?, fail?, settle?);

    let mut options = EvalOptions::default();
    (options.strict, options.filename) = (false, Some("program".to_owned()));
    // The code starts on the first line, so that an error's line is the model's own.
    let source = format!("(async function () {{{}\n}})", start.code);
    let body = engine.eval_with_options::<Function, _>(source.as_str(), options);
    let mut result = body.and_then(|body| begin.call::<_, ()>((body, source)));
    loop {
        match result {
            Err(_) if host.must_stop() => drop(engine.catch()),
            Err(rquickjs::Error::Exception) => fail.call::<_, ()>((engine.catch(),))?,
            Err(_) => host.fail(Error::invalid(
                "the code is not the body of a function, or holds a NUL character",
            )),
            Ok(()) => {}
        }
        while !host.must_stop()
            && let Err(error) = engine.drain_jobs()
        {
            drop(error.into_value(engine));
        }
        let (spent, since) = host.clock.get();
        let spent = spent + since.elapsed();
        host.input_bytes.set(0);
        let next = steps
            .send(host.step.take())
            .ok()
            .filter(|()| !host.has_failed.get())
            .and_then(|()| replies.recv().ok());
        let Some(Reply {
            call,
            is_error,
            json,
            time,
        }) = next
        else {
            return Ok(());
        };
        host.clock.set((spent, Instant::now()));
        let has_long_digits = json
            .as_bytes()
            .split(|byte| !byte.is_ascii_digit())
            .any(|digits| digits.len() >= LONG_DIGITS);
        result = settle.call((call as f64, is_error, json, has_long_digits, time as f64));
    }
}

fn functions<'js>(engine: &Ctx<'js>, host: &Rc<Host>) -> rquickjs::Result<Object<'js>> {
    let (object, [asks, logs, finishes, fails]) =
        (Object::new(engine.clone())?, [(); 4].map(|()| host.clone()));
    object.set(
        "ask",
        Function::new(engine.clone(), move |tool, all, input| {
            asks.ask(Ask { tool, all, input })
        }),
    )?;
    object.set(
        "log",
        Function::new(engine.clone(), move |line| logs.log(line)),
    )?;
    object.set(
        "finish",
        Function::new(engine.clone(), move |json| finishes.finish(json)),
    )?;
    object.set(
        "fail",
        Function::new(engine.clone(), move |text, line| fails.thrown(text, line)),
    )?;
    Ok(object)
}

impl Host {
    fn must_stop(&self) -> bool {
        let (spent, since) = self.clock.get();
        if spent + since.elapsed() > self.limits.program_computing {
            self.fail(too_long(self.limits.program_computing));
        }
        self.has_failed.get() || self.is_stopped.load(Ordering::Relaxed)
    }

    fn fail(&self, error: Error) {
        if !self.has_failed.replace(true) {
            self.step.borrow_mut().end = Some(Err(error));
        }
    }

    fn finish(&self, json: String) {
        self.step.borrow_mut().end.get_or_insert(Ok(json));
    }

    fn thrown(&self, text: String, line: String) {
        let place = line
            .parse::<usize>()
            .map(|line| format!("line {}: ", line.min(self.lines)))
            .unwrap_or_default();
        // With no memory left for an error, the engine throws null.
        let text = if text == "null" {
            "the program has run out of memory, or has thrown null"
        } else {
            &text
        };
        self.fail(Error::of(ErrorKind::Tool, place + text));
    }

    fn ask(&self, ask: Ask) {
        self.calls.update(|calls| calls + 1);
        self.input_bytes
            .update(|bytes| bytes + ask.tool.len() + ask.input.len());
        if self.calls.get() > self.limits.program_calls {
            self.fail(Error::of(
                ErrorKind::TooLarge,
                format!(
                    "a program may make at most {} calls",
                    self.limits.program_calls
                ),
            ));
        } else if self.input_bytes.get() > self.limits.program_heap_bytes {
            self.fail(Error::of(
                ErrorKind::TooLarge,
                "the inputs of the program's calls take too much memory",
            ));
        } else {
            self.step.borrow_mut().asks.push(ask);
        }
    }

    fn log(&self, mut line: String) {
        let Some(room) = MOST_LOGGED_BYTES.checked_sub(self.logged_bytes.get()) else {
            return;
        };
        // A line costs the model something even if it is empty.
        self.logged_bytes.update(|bytes| bytes + line.len() + 4);
        if self.logged_bytes.get() > MOST_LOGGED_BYTES {
            line.truncate(line.floor_char_boundary(room));
            line += "… (the rest is left out)";
        }
        self.step.borrow_mut().logs.push(line);
    }
}
