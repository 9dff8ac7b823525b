use connections::files::MoveFile;
use toolwire::input;

toolwire::include_connections!();

fn main() {
    input!(MoveFile { source: "a" });
    input!(MoveFile { source: "a", destination: "b", options: { overwrite: true } });
    input!(MoveFile { source: "a", destination: "b", option: {} });
    input!(MoveFile { source: "a", destination: 5 });
    input!(MoveFile { source: "a", destination: "b", note: Some("c") });
    input!(MoveFile { source: "a", destination: "b", tags: "c".parse::<String>() });
    input!(MoveFile { source: "a", destination?: Some("b") });
    input!(MoveFile { source: "a", source: "b" });
}
