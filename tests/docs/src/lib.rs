//! Each Rust block of the README and of `docs/` is a doctest here, against the connection in `agent/`.
//! The tutorial needs Gitea's document, so `cli/tests/command/tutorial.rs` follows that page.

macro_rules! pages {
    ($($module:ident = $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../../../", $path))]
        mod $module {}
    )*};
}

pages! {
    readme = "README.md",
    approvals = "docs/approvals.md",
    architecture = "docs/architecture.md",
    auth = "docs/auth.md",
    benchmarks = "docs/benchmarks.md",
    coming_from_eve = "docs/coming-from-eve.md",
    command_line = "docs/command-line.md",
    connections = "docs/connections.md",
    corrections = "docs/corrections.md",
    deploying = "docs/deploying.md",
    events = "docs/events.md",
    guarded = "docs/guarded.md",
    recipes = "docs/recipes.md",
    stores = "docs/stores.md",
    types = "docs/types.md",
    files = "docs/files.md",
    mcp = "docs/mcp.md",
    oauth = "docs/oauth.md",
    openapi = "docs/openapi.md",
    paging = "docs/paging.md",
    programs = "docs/programs.md",
    requests = "docs/requests.md",
    results = "docs/results.md",
    search_and_providers = "docs/search-and-providers.md",
    security = "docs/security.md",
    testing = "docs/testing.md",
    troubleshooting = "docs/troubleshooting.md",
}
