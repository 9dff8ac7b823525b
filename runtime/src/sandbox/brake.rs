//! Stops a program that does not want to stop.
//!
//! The engine asks every so often whether to go on, also inside a regular expression, and no `catch` gets what it then
//! throws. But it turns that error into a rejection in some places, such as `new Promise`, so a loop around one goes on.
//! Each of those makes a promise first. So a program that makes one after it was told to stop loses its heap.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rquickjs::{Ctx, Persistent, Runtime, Value};

const LARGEST_FILLER: usize = 1 << 20;
/// A program that has outlived this many interruptions never will end.
const MOST_INTERRUPTIONS: usize = 20_000;

/// It holds values of the engine's, so it has to be dropped before the runtime.
pub(super) struct Brake(Rc<RefCell<Vec<Persistent<Value<'static>>>>>);

impl Brake {
    pub fn fit(runtime: &Runtime, must_stop: impl Fn() -> bool + 'static) -> Self {
        let (held, interruptions) = (Rc::<RefCell<Vec<_>>>::default(), Rc::new(Cell::new(0)));
        let (brake, counted) = (Self(held.clone()), interruptions.clone());
        runtime.set_interrupt_handler(Some(Box::new(move || {
            counted.update(|count| count + usize::from(must_stop()));
            // Nothing can end its thread, but it can be kept from taking a core.
            while counted.get() > MOST_INTERRUPTIONS {
                std::thread::park();
            }
            counted.get() > 0
        })));
        runtime.set_promise_hook(Some(Box::new(move |engine, _, promise, _| {
            if interruptions.get() > 0 {
                held.borrow_mut().extend(
                    fillers(&engine)
                        .chain([promise])
                        .map(|value| Persistent::save(&engine, value)),
                );
            }
        })));
        brake
    }
}

impl Drop for Brake {
    fn drop(&mut self) {
        self.0.take();
    }
}

/// Ever smaller strings, until the heap has room for none.
fn fillers<'js>(engine: &Ctx<'js>) -> impl Iterator<Item = Value<'js>> {
    let (engine, mut size) = (engine.clone(), LARGEST_FILLER);
    std::iter::from_fn(move || {
        while size > 0 {
            match rquickjs::String::from_str(engine.clone(), &" ".repeat(size)) {
                Ok(filler) => return Some(filler.into_value()),
                Err(_) => (size, _) = (size / 4, engine.catch()),
            }
        }
        None
    })
}
