use toolwire::connection;

#[connection(description = "No protocol.")]
mod none {}

#[connection(url = "https://example.com/mcp", spec = "openapi.json", description = "Two protocols.")]
mod both {}

#[connection(url = "https://example.com/mcp")]
mod undescribed {}

#[connection(url = "https://example.com/mcp", description = "A slip.", aproval = Approval::always())]
mod misspelt {
    use toolwire::Approval;

    pub fn still_here() {}
}

#[connection(url = "https://example.com/mcp", description = "Two filters.", tools(allow = ["a"], block = ["b"]))]
mod filtered {}

#[connection(url = "https://example.com/mcp", description = "The other filter.", operations(allow = ["a"]))]
mod confused {}

#[connection(url = "http://example.com/mcp", description = "Plain http.")]
mod exposed {}

#[connection(url = "https://example.com/mcp", description = "Both.", auth = 1, headers("Authorization" = "a"))]
mod doubled {}

fn main() {
    misspelt::still_here();
}
