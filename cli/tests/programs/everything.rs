//! An agent with a pinned connection to MCP's reference server for each transport.
#![deny(warnings)]

toolwire::include_connections!();

macro_rules! try_out {
    ($session:ident, $name:ident) => {{
        use connections::$name::types::GetStructuredContentLocation as Location;
        use connections::$name::{GetStructuredContent, GetSum};

        let sum = $session.run(GetSum { a: 2.0, b: 3.5 }).await.unwrap().body;
        assert!(sum.as_str().unwrap().contains("is 5.5"));
        let weather = $session.run(GetStructuredContent { location: Location::Chicago }).await.unwrap().body;
        assert!(weather.humidity > 0.0 && !weather.conditions.is_empty());
        println!(stringify!($name));
    }};
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let refusing = ["http", "sse", "stdio"].iter().fold(connections::registry(), |builder, name| {
        builder.configure(name, |connection| connection.refuse_drift(true).approval(toolwire::Approval::never()))
    });
    let session = refusing.build().unwrap().session("test");
    try_out!(session, http);
    try_out!(session, sse);
    try_out!(session, stdio);
}
