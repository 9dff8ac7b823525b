//! QuickJS, inside a worker. It has the language and nothing else: no module loader, and four functions of ours.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use rquickjs::context::EvalOptions;
use rquickjs::{Context, Ctx, Function, Object, Persistent, Runtime, Value};

use super::protocol::{
    CallRequest, CallResult, FromWorker, MOST_LOGGED_BYTES, Start, ToWorker, WorkerLimits,
};
use super::worker::Channel;

/// An integer that a double may round has at least this many digits.
const LONG_DIGITS: usize = 16;

type Saved = Persistent<Value<'static>>;

/// What the worker knows of its program.
struct Host {
    channel: RefCell<Channel>,
    lines: usize,
    asked: Cell<usize>,
    answered: Cell<usize>,
    logged_bytes: Cell<usize>,
    /// The program's result as JSON. It is held back until all its calls have ended.
    returned: RefCell<Option<String>>,
    /// The rejected promises that have no handler so far, each with its place in time and its reason.
    unhandled: RefCell<HashMap<Saved, (usize, Saved)>>,
    rejections: Cell<usize>,
}

/// The functions that `prelude.js` returns.
struct Controls<'js> {
    start: Function<'js>,
    settle: Function<'js>,
    fail: Function<'js>,
    fail_unhandled: Function<'js>,
}

/// Runs the program, and ends the process.
pub(super) fn run(start: Start, limits: &WorkerLimits, channel: Channel) {
    let host = Rc::new(Host {
        channel: RefCell::new(channel),
        lines: start.code.lines().count().max(1),
        asked: Cell::new(0),
        answered: Cell::new(0),
        logged_bytes: Cell::new(0),
        returned: RefCell::default(),
        unhandled: RefCell::default(),
        rejections: Cell::new(0),
    });
    let Ok(runtime) = Runtime::new() else {
        host.end(&FromWorker::OutOfMemory)
    };
    let Ok(context) = Context::full(&runtime) else {
        host.end(&FromWorker::OutOfMemory)
    };
    runtime.set_memory_limit(limits.heap_bytes);
    runtime.set_max_stack_size(limits.stack_bytes);
    let tracker = host.clone();
    runtime.set_host_promise_rejection_tracker(Some(Box::new(
        move |engine, promise, reason, is_handled| {
            let promise = Persistent::save(&engine, promise);
            tracker.track_rejection(promise, Persistent::save(&engine, reason), is_handled);
        },
    )));
    context.with(|engine| {
        // The prelude catches what the program throws, so an error here means that the heap is full.
        let _ = converse(&engine, &host, &start);
        host.end(&FromWorker::OutOfMemory)
    })
}

/// Starts the program, and then gives it each result that the app sends.
fn converse<'js>(engine: &Ctx<'js>, host: &Rc<Host>, start: &Start) -> rquickjs::Result<()> {
    let controls = set_up(engine, host, start)?;
    let started = begin(engine, &controls, &start.code);
    run_until_idle(engine, host, &controls, started)?;
    loop {
        end_if_over(engine, host, &controls)?;
        host.channel.borrow_mut().send(&FromWorker::Idle);
        let ToWorker::Results(results) = host.channel.borrow_mut().receive() else {
            host.end(&FromWorker::Diverged)
        };
        for result in results {
            if result.call >= host.asked.get() {
                host.end(&FromWorker::Diverged);
            }
            host.answered.update(|answered| answered + 1);
            let settled = settle(&controls, result);
            run_until_idle(engine, host, &controls, settled)?;
        }
    }
}

fn set_up<'js>(
    engine: &Ctx<'js>,
    host: &Rc<Host>,
    start: &Start,
) -> rquickjs::Result<Controls<'js>> {
    let functions = Object::new(engine.clone())?;
    let own = host.clone();
    let ask = move |tool, all, input| own.ask(CallRequest { tool, all, input });
    functions.set("ask", Function::new(engine.clone(), ask))?;
    let own = host.clone();
    let log = move |line| own.log(line);
    functions.set("log", Function::new(engine.clone(), log))?;
    let own = host.clone();
    let finish = move |json| *own.returned.borrow_mut() = Some(json);
    functions.set("finish", Function::new(engine.clone(), finish))?;
    let own = host.clone();
    let fail = move |text, line| own.fail(text, line);
    functions.set("fail", Function::new(engine.clone(), fail))?;

    let prelude: Function = engine.eval(include_str!("prelude.js"))?;
    let controls: Object = prelude.call((functions, start.time as f64, start.seed.as_str()))?;
    Ok(Controls {
        start: controls.get("start")?,
        settle: controls.get("settle")?,
        fail: controls.get("fail")?,
        fail_unhandled: controls.get("failUnhandled")?,
    })
}

fn begin<'js>(engine: &Ctx<'js>, controls: &Controls<'js>, code: &str) -> rquickjs::Result<()> {
    let mut options = EvalOptions::default();
    options.strict = false;
    options.filename = Some("program".to_owned());
    // The code starts on the first line, so that an error's line is the model's own.
    let source = format!("(async function () {{{code}\n}})");
    let body: Function = engine.eval_with_options(source.as_str(), options)?;
    controls.start.call((body, source, code))
}

fn settle(controls: &Controls<'_>, result: CallResult) -> rquickjs::Result<()> {
    let mut numbers = result.json.as_bytes().split(|byte| !byte.is_ascii_digit());
    let has_long_digits = numbers.any(|digits| digits.len() >= LONG_DIGITS);
    controls.settle.call((
        result.call as f64,
        result.is_error,
        result.json,
        has_long_digits,
        result.time as f64,
    ))
}

/// Runs the jobs that `entered` has left. Anything that is thrown outside a promise ends the program.
fn run_until_idle<'js>(
    engine: &Ctx<'js>,
    host: &Host,
    controls: &Controls<'js>,
    entered: rquickjs::Result<()>,
) -> rquickjs::Result<()> {
    match entered {
        Ok(()) => {}
        Err(rquickjs::Error::Exception) => return controls.fail.call((engine.catch(),)),
        Err(_) => host.fail(
            "the code is not the body of a function, or holds a NUL character".to_owned(),
            String::new(),
        ),
    }
    match engine.drain_jobs() {
        Ok(()) => Ok(()),
        Err(error) => controls.fail.call((error.into_value(engine),)),
    }
}

/// A program is over when no call is left whose result could move it. Only then is a rejection known to be
/// unhandled, as a program may start two calls and await the second long after it has failed.
fn end_if_over<'js>(
    engine: &Ctx<'js>,
    host: &Host,
    controls: &Controls<'js>,
) -> rquickjs::Result<()> {
    if host.answered.get() < host.asked.get() {
        return Ok(());
    }
    let unhandled = host.unhandled.take().into_values();
    if let Some((_, reason)) = unhandled.min_by_key(|(place, _)| *place) {
        return controls.fail_unhandled.call((reason.restore(engine)?,));
    }
    host.end(&match host.returned.take() {
        Some(json) => FromWorker::Returned(json),
        None => FromWorker::Threw("the program awaits a promise that nothing will settle".into()),
    })
}

impl Host {
    fn end(&self, message: &FromWorker) -> ! {
        self.channel.borrow_mut().end(message)
    }

    fn fail(&self, mut text: String, line: String) {
        // With no memory left for an error, the engine throws null.
        if text == "null" {
            text = "the program has run out of memory, or has thrown null".to_owned();
        }
        if let Ok(line) = line.parse::<usize>() {
            text = format!("line {}: {text}", line.min(self.lines));
        }
        self.end(&FromWorker::Threw(text))
    }

    fn ask(&self, request: CallRequest) {
        self.asked.update(|asked| asked + 1);
        self.channel.borrow_mut().queue(&FromWorker::Call(request));
    }

    /// Sends the line at once, so that the model gets it even if the worker is then killed.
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
        self.channel.borrow_mut().send(&FromWorker::Log(line));
    }

    fn track_rejection(&self, promise: Saved, reason: Saved, is_handled: bool) {
        let mut unhandled = self.unhandled.borrow_mut();
        if is_handled {
            unhandled.remove(&promise);
        } else {
            self.rejections.update(|count| count + 1);
            unhandled.insert(promise, (self.rejections.get(), reason));
        }
    }
}
