//! The audit log: one event on each line.

use std::fs::File;
use std::io::{self, Write};

use toolwire::{Event, json};

pub fn append_to(path: &str) -> io::Result<impl Fn(&Event) + use<>> {
    let file = File::options().create(true).append(true).open(path)?;
    Ok(move |event: &Event| {
        let mut line = json!(event);
        // A sign-in's link is for the requester alone.
        if let Some(pause) = line
            .get_mut("pause")
            .and_then(|pause| pause.as_object_mut())
        {
            pause.remove("challenge");
        }
        if let Err(error) = (&file).write_all(format!("{line}\n").as_bytes()) {
            eprintln!("an event is missing from the audit log: {error}");
        }
    })
}
