//! The run-time measurements of docs/benchmarks.md. `benchmarks/run` builds this and calls each in turn.

mod calls;
mod programs;
mod scaling;
mod search;

toolwire::include_connections!();

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["cold"] => search::cold(),
        ["first-search"] => search::first().await,
        ["warm"] => search::warm().await,
        ["calls"] => calls::compare().await,
        ["thousands", side] => calls::thousands(side == "bare").await,
        ["serve"] => calls::serve().await,
        ["programs"] => programs::start().await,
        ["scaling"] => scaling::table(),
        ["scale", what, size] => scaling::one(what, size.parse()?).await,
        _ => Err("give one of: cold, warm, calls, programs, scaling".into()),
    }
}

/// This program again, with other arguments.
fn again(arguments: &[&str]) -> Result<std::process::Command> {
    let mut command = std::process::Command::new(std::env::current_exe()?);
    command.args(arguments).stdout(std::process::Stdio::piped());
    Ok(command)
}

/// The first line that a child prints.
fn first_line(child: &mut std::process::Child) -> Result<String> {
    let output = std::io::BufReader::new(child.stdout.take().ok_or("the child has no output")?);
    Ok(std::io::BufRead::lines(output)
        .next()
        .ok_or("the child printed nothing")??)
}

/// The most memory that this process has held, in MiB. Only Linux says.
fn peak_memory() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))
        .ok_or("the peak is not reported")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
