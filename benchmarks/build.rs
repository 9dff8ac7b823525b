//! GitHub's document is not in the repository. `benchmarks/run` points `CONNECTIONS` at a folder that names it.

fn main() {
    println!("cargo::rerun-if-env-changed=CONNECTIONS");
    let builder = std::env::var("CONNECTIONS")
        .into_iter()
        .fold(toolwire_build::Builder::new(), |builder, folder| {
            builder.folder(folder)
        });
    builder.generate();
}
